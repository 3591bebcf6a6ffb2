"""The models that a study can name. A name is a family, then perhaps a reduction: nargp-as."""

REDUCTIONS = ("as", "nll", "kas", "las")
FAMILIES_WITH_REDUCTION = ("surface", "nargp", "cokriging", "reversed", "mixed")
MODELS = (
    "auto",
    "linear",
    "gp",
    "gp-isotropic",
    "gp-low",
    "nargp",
    "cokriging",
    *(f"{family}-{reduction}" for family in FAMILIES_WITH_REDUCTION for reduction in REDUCTIONS),
)


def split_name(model: str) -> tuple[str, str | None]:
    """The model's family and its reduction, if it has one."""
    family, _, reduction = model.partition("-")
    return (family, reduction) if reduction in REDUCTIONS else (model, None)


def needs_cheap_runs(model: str) -> bool:
    return model in ("gp-low", "nargp", "cokriging") or model.startswith("mixed-")


def fidelity(model: str) -> str:
    """The paper's label: low, high or multi-fidelity. `auto` uses whatever it is given."""
    family, _ = split_name(model)
    if family in ("surface", "gp-low"):
        return "LF"
    return {"linear": "HF", "gp": "HF", "gp-isotropic": "HF", "auto": "auto"}.get(family, "MF")


def with_surfaces(models: tuple[str, ...]) -> tuple[str, ...]:
    """The models, each followed by the response surface that it is built on."""
    names = []
    for model in models:
        _, reduction = split_name(model)
        names += [model, f"surface-{reduction}"] if reduction else [model]
    return tuple(dict.fromkeys(names))
