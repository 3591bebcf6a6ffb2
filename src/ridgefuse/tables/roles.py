"""Tells the inputs of a table from its ids, its bookkeeping and its other results."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ridgefuse.records import Array
from ridgefuse.tables.dependence import chance_of_independence, unevenness
from ridgefuse.tables.failures import is_status_name
from ridgefuse.tables.names import fold, is_id_name, split_unit, words
from ridgefuse.tables.table import Table

_TESTED_ROWS = 400
_EVEN, _UNEVEN = 0.025, 0.6
_BOOKKEEPING = {"feasible", "pareto", "comment", "comments", "note", "notes", "remark", "remarks", "date"}
_BOOKKEEPING |= {"timestamp", "host", "hostname", "user", "author", "directory", "path", "file", "filename"}
_RESULT_NAME = re.compile(
    r"(response|obj|objective|constr|constraint|nln(in)?eqcon|leastsqterm|output|result|qoi)(fn)?\d*"
    r"|(cpu|wall|wallclock|run|solve|solver|elapsed|compute)(time|hours)s?|elapsed|(final)?residuals?"
)
_RESULT_WORDS = {"stress", "strain", "displacement", "deflection", "deformation", "frequency", "freq", "mass"}
_RESULT_WORDS |= {"lift", "drag", "efficiency", "loss", "drop", "cost", "error", "iterations", "weight"}
_RESULT_WORDS |= {"max", "maximum", "min", "minimum", "peak", "mean", "average", "avg", "std", "rms", "total"}
_COEFFICIENT = re.compile(r"c[dlms][a-z]?|lift|drag")


def unusable_reason(table: Table, column: str) -> str | None:
    """Why the column cannot be an input, if it cannot."""
    labels = table.frame[column].dropna()
    distinct = labels.nunique()
    if distinct <= 1:
        return "constant" if distinct else "empty"
    is_flag = table.is_text(column) or set(labels) <= {0, 1}
    if is_flag and (is_status_name(column) or _BOOKKEEPING & set(words(column)[-1:])):
        return "a status or a remark"
    if table.is_text(column):
        is_label = distinct > max(2, len(labels) / 2) or (is_id_name(column) and distinct > len(labels) / 4)
        return "an id or free text" if is_label else None
    return "an id or row index" if _is_index(table, column) else None


def _is_index(table: Table, column: str) -> bool:
    values = table.numbers(column)
    values = values[~np.isnan(values)]
    if len(values) < 2 or (values % 1).any():
        return False
    distinct = len(np.unique(values))
    if is_id_name(column):
        # ID is also an inner diameter, which takes a few values again and again.
        return words(column)[-1:] != ["id"] or distinct > len(values) / 3 or values.min() in (0, 1)
    if distinct < len(values) or len(table.names) == 2 or distinct < 6:
        return False
    if (np.diff(values) == 1).mean() > 0.8 and (np.diff(values) > 0).all():
        return True
    # Shuffled rows keep their numbers. A Latin hypercube of whole numbers has several such columns.
    twins = sum(np.array_equal(np.sort(table.numbers(name)), np.sort(values)) for name in table.names)
    return (
        column == table.names[0] and values.min() in (0, 1) and np.ptp(values) == distinct - 1 and twins == 1
    )


def likely_results(table: Table, outputs: Sequence[str], candidates: Sequence[str]) -> dict[str, str]:
    """The candidates that look like other results of the runs, each with the evidence."""
    position = {name: index for index, name in enumerate(table.names)}
    first_output = min(position[name] for name in outputs)
    before = [name for name in candidates if position[name] < first_output]
    results = {name: why for name in candidates if (why := _plain_evidence(table, name, outputs, candidates))}
    # Inputs stand together, so the search starts at the end of the table that is far from the output.
    order = [name for name in (candidates if before else reversed(candidates)) if name not in results]
    values = _sampled_values(table, order)
    accepted: list[str] = []
    for name in order:
        trailing = bool(before) and name not in before
        suspicion = 2 * trailing + (name == order[-1]) + 2 * bool(_RESULT_WORDS & set(words(name)))
        previous = table.names[position[name] - 1]
        if why := _statistical_evidence(values[name], values[accepted].to_numpy(), suspicion, trailing):
            results[name] = why
        elif previous in results and accepted and not _looks_designed(values[name].to_numpy()):
            results[name] = "stands among the results"
        else:
            accepted.append(name)
    return {name: results[name] for name in candidates if name in results}


def _plain_evidence(table: Table, name: str, outputs: Sequence[str], candidates: Sequence[str]) -> str | None:
    bare = fold(split_unit(name)[0])
    if _RESULT_NAME.fullmatch(bare):
        return "named like a result"
    for output in outputs:
        stem = fold(split_unit(output)[0])
        family = [each for each in candidates if re.sub(r"\d+$", "", fold(each)) == re.sub(r"\d+$", "", stem)]
        is_sibling = name in family and len(family) < len(candidates) / 2 and stem.startswith(("y", "f"))
        is_coefficient = _COEFFICIENT.fullmatch(bare) and _COEFFICIENT.fullmatch(stem)
        if is_sibling or is_coefficient or (len(stem) > 1 and bare.startswith(f"d{stem}")):
            return f"named like '{output}'"
        failed = np.isnan(table.numbers(output))
        has_gaps = (
            table.frame[name].isna().to_numpy() if table.is_text(name) else np.isnan(table.numbers(name))
        )
        # A run that was never set up lacks its inputs too, so only runs with other cells count.
        failed &= table.frame[list(candidates)].notna().sum(axis=1).to_numpy() > len(candidates) / 2
        if failed.sum() > 1 and has_gaps[failed].all():
            return f"missing wherever '{output}' is"
    return None


def _sampled_values(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """A sample of the rows as numbers, with labels as codes and gaps filled by the median."""
    sample = table.take(np.sort(np.random.default_rng(0).permutation(len(table.frame))[:_TESTED_ROWS]))
    values = pd.DataFrame(
        {n: pd.factorize(sample.frame[n])[0] if table.is_text(n) else sample.numbers(n) for n in names},
        dtype=float,
    )
    values = values[values.notna().any(axis=1)]
    return values.fillna(values.median()).fillna(0)


def _looks_designed(column: Array) -> bool:
    levels = len(np.unique(column))
    return levels <= min(5, len(column) / 2) or levels == 1 or unevenness(column) < _EVEN


def _statistical_evidence(cells: pd.Series, inputs: Array, suspicion: int, trailing: bool) -> str | None:
    """The more its name and place speak against a column (`suspicion`), the less evidence it takes."""
    column = cells.to_numpy()
    designed = _looks_designed(column)
    # Fractional factorials and Sobol points are related by construction, but not along a straight line.
    chance = chance_of_independence(column, inputs, curved=not designed)
    if chance < (1e-12 if designed and not trailing else (1e-6, 1e-3, 3e-3, 1e-2)[min(suspicion, 3)]):
        return "follows from other columns"
    if not trailing or designed or inputs.shape[1] < 2:
        return None
    if unevenness(column) > _UNEVEN and all(map(_looks_designed, inputs.T)):
        return "follows the output, and is not spread like the inputs"
    if len(column) < inputs.shape[1] + 8:
        return "follows the output, and there are too few rows to tell"
    return None
