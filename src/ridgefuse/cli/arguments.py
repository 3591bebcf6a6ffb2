"""Checks that several commands make on their arguments."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ridgefuse.errors import RidgefuseError


def protect_sources(sources: Iterable[Path | None], targets: Iterable[Path], remedy: str) -> None:
    """Refuse to write any of `targets` over a file that the command reads."""
    written = {target.resolve() for target in targets}
    for source in filter(None, sources):
        if source.resolve() in written:
            raise RidgefuseError(f"The results would overwrite {source}. {remedy}")


def known_name(name: str, names: Collection[str]) -> str:
    """The one of `names` that `name` means, whatever its letter case, spaces and unit; else `name`."""
    from ridgefuse.tables.names import fold, split_unit

    matches = [each for each in names if fold(name) in (fold(each), fold(split_unit(each)[0]))]
    return matches[0] if len(matches) == 1 else name.strip()
