"""Writes docs/config.md from the config's own sections: python -m ridgefuse.workflow.config_reference"""

import json
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ridgefuse.workflow.config import Config, sections_in
from ridgefuse.workflow.study_config import SWEPT_SETTINGS, Study

_INTRODUCTION = """# Config reference

<!-- Generated: python -m ridgefuse.workflow.config_reference > docs/config.md -->

A config is a YAML file. It is checked before any job starts, and it replaces the default studies.
Paths start from its folder. A study's setting that is marked ✓ can be a list, and the study then runs
every combination. Where one value is itself a list, a list of lists is the sweep.
[Studies](studies.md) has examples."""


def _default(field: FieldInfo, swept: bool) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    value = value[0] if swept else value
    if value is None or value in ((), {}, ""):
        return ""
    return "`{}`".format(json.dumps(value, default=lambda section: section.model_dump()).replace('"', ""))


def _inherited(section: type[BaseModel]) -> set[str]:
    return set(getattr(section.__base__, "model_fields", ()))


def _tables(section: type[BaseModel], path: str, seen: dict[type[BaseModel], str]) -> Iterator[str]:
    seen[section] = path
    sweeps = ("method", *SWEPT_SETTINGS) if section is Study else ()
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    sibling = next(
        (other for other in seen if other is not section and _inherited(section) & _inherited(other)), None
    )
    for name, field in section.model_fields.items():
        if sibling and name in _inherited(section):
            continue
        meaning = " ".join((field.description or "").split()).replace("|", "\\|")
        lines.append(f"| `{name}`{' ✓' * (name in sweeps)} | {_default(field, name in sweeps)} | {meaning} |")
    yield f"## `{path}`" if path else "## Top level"
    if sibling:
        yield f"The keys of a run are those of `{seen[sibling]}`. In addition:"
    yield "\n".join(lines)
    for name, field in section.model_fields.items():
        entry = ".<name>" * (getattr(field.annotation, "__origin__", None) is dict)
        for inner in sections_in(field.annotation):
            if inner not in seen:
                yield from _tables(inner, f"{path}.{name}{entry}".lstrip("."), seen)


def config_reference() -> str:
    return "\n\n".join([_INTRODUCTION, *_tables(Config, "", {})]) + "\n"


if __name__ == "__main__":
    print(config_reference(), end="")
