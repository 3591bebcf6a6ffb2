"""Gathers the subcommands, and turns errors into short messages."""

import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from ridgefuse import __version__
from ridgefuse.cli import commands
from ridgefuse.errors import RidgefuseError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for found in pkgutil.iter_modules(commands.__path__):
    command = import_module(f"{commands.__name__}.{found.name}").command
    app.command(found.name, context_settings=getattr(command, "context_settings", None))(command)


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Accurate surrogates with honest error bars from a few expensive simulations."""
    if version:
        typer.echo(f"ridgefuse {__version__}")
        raise typer.Exit


def main() -> None:
    try:
        app(prog_name="ridgefuse")
    except RidgefuseError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free disk space.")
