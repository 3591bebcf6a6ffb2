"""Which columns of the runs are settings: inputs that the experiment controls and records."""

import shlex
from collections.abc import Sequence

import numpy as np

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.dependence import chance_of_independence
from ridgefuse.tables.gradients import DEFAULT_PATTERNS, pattern_columns
from ridgefuse.tables.roles import likely_results, unusable_reason
from ridgefuse.tables.table import Table

_FEWEST_TESTED_ROWS, _TESTED_ROWS = 20, 400
_CERTAIN = 1e-6


def find_settings(
    runs: Table, measured: Table, parameters: Sequence[str], outputs: Sequence[str], ignored: Sequence[str]
) -> list[str]:
    """The columns that both tables have, less ids and other results. Doubt is an error."""
    gradients = [
        name for pattern in DEFAULT_PATTERNS for y in outputs for name in pattern_columns(runs, pattern, y)
    ]
    others = [name for name in runs.names if name not in (*parameters, *outputs, *ignored, *gradients)]
    for name in others:
        _refuse_unvaried(runs, measured, name)
    candidates = [name for name in others if not unusable_reason(runs, name)]
    results = likely_results(
        runs, outputs, [name for name in runs.names if name in (*parameters, *candidates)]
    )
    last_parameter, first_output = max(map(runs.names.index, parameters)), min(map(runs.names.index, outputs))
    recorded = [name for name in candidates if measured.find(name) and not runs.is_text(name)]
    settings: list[str] = []
    doubtful = []
    for name in candidates:
        if measured.find(name) is None:
            if name not in results and not _follows(runs, name, [*parameters, *recorded]):
                raise RidgefuseError(
                    f"{runs.path}: '{name}' varies, but is neither a parameter nor a column of "
                    f"{measured.path}. Add it to --parameters or to the measurements, or pass --ignore "
                    f"{shlex.quote(name)}. The measurements hold: {', '.join(measured.names)}."
                )
            continue
        place = runs.names.index(name)
        trailing = last_parameter < first_output < place
        if _follows(runs, name, [*parameters, *(each for each in settings if each in recorded)]):
            certain = trailing or (
                (place > last_parameter or name in results) and _follows(runs, name, parameters)
            )
            doubtful += [name] * (not certain)
        elif (
            len(runs.frame) < _FEWEST_TESTED_ROWS
            and (trailing or name in results)
            and not _has_few_levels(runs, name)
        ):
            doubtful.append(name)
        else:
            settings.append(name)
    if doubtful:
        raise RidgefuseError(
            f"{runs.path}: {', '.join(doubtful)} may be results of the runs "
            "rather than settings. Name the settings with --inputs, or the results with --ignore."
        )
    return settings


def _follows(runs: Table, name: str, inputs: Sequence[str]) -> bool:
    """A design varies each input apart from the others. A result cannot help depending on them."""
    values = np.column_stack([runs.numbers(column) for column in (name, *inputs)])
    values = np.random.default_rng(0).permutation(values[~np.isnan(values).any(axis=1)])[:_TESTED_ROWS]
    return not _has_few_levels(runs, name) and chance_of_independence(values[:, 0], values[:, 1:]) < _CERTAIN


def _has_few_levels(runs: Table, name: str) -> bool:
    return runs.frame[name].nunique() <= len(runs.frame) / 2


def _refuse_unvaried(runs: Table, measured: Table, name: str) -> None:
    if unusable_reason(runs, name) != "constant" or runs.is_text(name) or measured.find(name) is None:
        return
    held, values = np.nanmax(runs.numbers(name)), measured.numbers(name)
    if (np.abs(values - held) > 1e-3 * abs(held)).any():
        raise RidgefuseError(
            f"{runs.path}: every run has {name} = {held:g}, but {measured.path} has other values. "
            f"Add runs that vary it, or pass --ignore {shlex.quote(name)} if it does not matter."
        )
