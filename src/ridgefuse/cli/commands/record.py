from pathlib import Path
from typing import Annotated

import typer


def command(
    table: Annotated[Path, typer.Argument(help="The exported design, with outputs filled in.")],
    config: Annotated[Path, typer.Argument(help="The config file.")] = Path("config.yaml"),
    study: Annotated[str | None, typer.Option(help="The study, if several have a solver.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Supersede stored results that differ.")] = False,
) -> None:
    """Add solver runs that were made elsewhere to this folder's store."""
    from ridgefuse.solvers.exchange import import_results
    from ridgefuse.tables.reader import read_table
    from ridgefuse.workflow.solver_config import load_campaign

    results = read_table(table)
    counts = import_results(load_campaign(config, study), results, replace=replace)
    for note in results.notes:
        typer.echo(note)
    typer.echo(f"{table}: {', '.join(f'{count} {fate}' for fate, count in counts.items())}")
