from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from ridgefuse.errors import RidgefuseError
from ridgefuse.storage.atomic import write_text


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Created if it is missing.")] = Path(),
) -> None:
    """Write a commented starter config.yaml that runs as it is."""
    path = folder / "config.yaml"
    if path.exists():
        raise RidgefuseError(f"{path} exists already. Move it away, or choose another folder.")
    write_text(path, files("ridgefuse.workflow").joinpath("starter.yaml").read_text(encoding="utf-8"))
    typer.echo(f"Wrote {path}. Edit it, then run `ridgefuse run` in its folder.")
