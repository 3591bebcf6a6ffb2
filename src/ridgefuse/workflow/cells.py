"""One cell of a sweep as tasks: its rows, its models through the method's stages, and their scores."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from ridgefuse.seeds import derive_seed
from ridgefuse.studies.models import split_name
from ridgefuse.workflow.tasks import Task

_NATIVE = {
    "gp": "ridgefuse.gp.standard:fit_gp",
    "nargp": "ridgefuse.fusion.nargp_fit:fit_nargp",
    "cokriging": "ridgefuse.fusion.cokriging:fit_cokriging",
    "as": "ridgefuse.reduction.active:active_subspace",
    "nll": "ridgefuse.reduction.nll:learn_level_sets",
    "kas": "ridgefuse.reduction.kernel:kernel_subspace",
    "las": "ridgefuse.reduction.local:local_subspaces",
}
_PAPER = {
    "gp": "ridgefuse.reference.engine:fit_gp",
    "nargp": "ridgefuse.reference.engine:fit_nargp",
    "as": "ridgefuse.reference.engine:active_subspace",
    "nll": "ridgefuse.reference.engine:level_sets",
}
_PAPER_SLOWDOWN = 20
seed_of = cache(derive_seed)


@cache
def stage(
    rule: str, function: str, seconds: float = 0.005, method: str | None = None, **arguments: Any
) -> Task:
    """The task that calls "module:name" of the studies package. Cells that ask for the same one share it.

    `method` is the engine's function. Naming it here keeps the other methods' code out of the hash.
    """
    needs = {
        name: value
        for name, value in arguments.items()
        if isinstance(value[0] if isinstance(value, tuple) and value else value, Task)
    }
    settings = {name: value for name, value in arguments.items() if name not in needs and value is not None}
    code = {"method": method} if method else {}
    return Task(rule, f"ridgefuse.studies.{function}", settings, needs, seconds=seconds, code=code)


@dataclass(frozen=True)
class Split:
    """The rows of one fit. `draw` numbers the training set, and `size` is its row count."""

    train: Task
    test: Task
    validation: Task | None
    baseline_train: Task
    cheap: tuple[Task, ...]
    size: int
    draw: int
    has_gradients: bool


class Cell:
    """`settings` has one value of each of the study's settings."""

    def __init__(self, settings: Any, split: Split, repeat: int) -> None:
        self.settings, self.split, self.repeat = settings, split, repeat

    def _seed(self, purpose: str, repeat: int | None = None) -> int:
        return seed_of(
            self.settings.seed, purpose, self.split.size, self.repeat if repeat is None else repeat
        )

    def _engine(self, method: str, seconds: float) -> tuple[float, str]:
        if self.settings.engine == "paper" and method in _PAPER:
            return _PAPER_SLOWDOWN * seconds, _PAPER[method]
        return seconds, _NATIVE[method]

    def _process(self, rule: str, train: Task, repeat: int | None = None, ard: bool = True) -> Task:
        restarts = self.settings.restarts
        engine = self._engine("gp", 0.005 * restarts + (self.split.size / 400) ** 2)
        seed = self._seed("gp", repeat)
        return stage(rule, "fits:fit_process", *engine, train=train, restarts=restarts, ard=ard, seed=seed)

    @cached_property
    def high_fidelity(self) -> Task:
        return self._process("gradients", self.split.train)

    def reduction(self, kind: str) -> Task:
        """Learned once for each training set, as in the paper."""
        settings, split = self.settings, self.split
        given = split.has_gradients and settings.gradients == "given"
        shared: dict[str, Any] = {
            "train": split.train,
            "process": None if given else self._process("gradients", split.train, split.draw),
            "seed": self._seed(kind, split.draw),
        }
        if kind == "as":
            dimension = None if settings.subspace_dimension == "gap" else settings.subspace_dimension
            return stage(
                "subspace", "reductions:active", *self._engine(kind, 0.01), dimension=dimension, **shared
            )
        if kind == "nll":
            shared |= {
                name: getattr(settings, f"nll_{name}") for name in ("layers", "epochs", "learning_rate")
            }
            engine = self._engine(kind, 0.002 * settings.nll_epochs)
            return stage("subspace", "reductions:level_sets", *engine, **shared)
        return stage("subspace", "reductions:extension", *self._engine(kind, 1.0), **shared)

    def surface(self, kind: str) -> Task:
        restarts = self.settings.restarts
        return stage(
            "low_fidelity",
            "fits:fit_surface",
            *self._engine("gp", 0.004 * restarts),
            train=self.split.train,
            reduction=self.reduction(kind),
            restarts=restarts,
            seed=self._seed("surface"),
        )

    def _generated(self, fit: Task, extra: int) -> Task:
        seed = self._seed("extra")
        return stage("low_fidelity", "fits:generate", fit=fit, train=self.split.train, extra=extra, seed=seed)

    def _levels(self, family: str, kind: str | None) -> tuple[Task, ...]:
        train, cheap, extra = self.split.train, self.split.cheap, self.settings.extra_low_fidelity
        if kind is None:
            return (*cheap, train)
        if family == "reversed":
            both = self.settings.reversed_extra
            return self._generated(self.high_fidelity, both + extra), self._generated(
                self.surface(kind), both
            )
        return (self._generated(self.surface(kind), extra), *(cheap if family == "mixed" else ()), train)

    def _fused(self, family: str, kind: str | None) -> Task:
        settings = self.settings
        restarts = settings.fusion_restarts or settings.restarts
        seconds = 0.02 * restarts + ((self.split.size + settings.extra_low_fidelity) / 600) ** 2
        return stage(
            "fusion",
            "fits:fuse",
            *self._engine("cokriging" if family == "cokriging" else "nargp", seconds),
            levels=self._levels(family, kind),
            rows=self.split.size,
            restarts=restarts,
            noise_bounds=settings.noise_bounds,
            seed=self._seed("fusion"),
        )

    def _auto(self) -> Task:
        split = self.split
        return stage(
            "fusion",
            "automatic:fit_auto",
            1 + split.size / 50,
            train=split.train,
            cheap=split.cheap,
            use_gradients=self.settings.gradients == "given",
            seed=self._seed("auto"),
        )

    def fit(self, model: str) -> Task:
        family, kind = split_name(model)
        train = self.split.baseline_train
        match family:
            case "auto":
                return self._auto()
            case "linear":
                return stage(
                    "baselines", "fits:fit_baseline", 0.02, "ridgefuse.gp.standard:fit_linear", train=train
                )
            case "gp":
                return self._process("gradients", train)
            case "gp-isotropic":
                return self._process("baselines", train, ard=False)
            case "gp-low":
                return self._process("baselines", self.split.cheap[-1])
            case "surface" if kind:
                return self.surface(kind)
        return self._fused(family, kind)


def score_task(folds: list[Cell], model: str) -> Task:
    """The score of `model`, pooled over the folds. With a test set there is one fold."""
    first = folds[0]
    family, _ = split_name(model)
    samples = first.settings.monte_carlo_samples if family in ("nargp", "mixed", "reversed") else None
    saw_validation = first.split.baseline_train is not first.split.train and model in (
        "linear",
        "gp",
        "gp-isotropic",
    )
    slow = first.settings.engine == "paper" or samples
    return stage(
        "sweep",
        "scores:score",
        1.0 if slow else 0.04,
        fits=tuple(cell.fit(model) for cell in folds),
        tests=tuple(cell.split.test for cell in folds),
        validation=None if saw_validation else first.split.validation,
        monte_carlo_samples=samples,
        seed=first._seed("draws") if samples else None,
    )
