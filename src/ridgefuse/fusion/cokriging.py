"""Training of linear co-kriging (Kennedy and O'Hagan), in its recursive form."""

from collections.abc import Sequence

from ridgefuse.fusion.linear_link import Cokriging
from ridgefuse.fusion.nargp import with_level_below
from ridgefuse.gp.settings import GpSettings
from ridgefuse.gp.standard import axis_term, fit_gp, fit_terms, scale_groups
from ridgefuse.records import Array
from ridgefuse.seeds import derive_seed


def fit_cokriging(levels: Sequence[tuple[Array, Array]], settings: GpSettings, seed: int) -> Cokriging:
    """Fit (x, y) pairs, cheapest first. The factor between levels is integrated out as a linear term."""
    fitted = [fit_gp(*levels[0], settings, derive_seed(seed, 0))]
    for index, (x, y) in enumerate(levels[1:], start=1):
        dimension = x.shape[1]
        inputs = with_level_below(x, Cokriging(tuple(fitted)).mean(x), fitted[-1])
        terms = [
            axis_term("linear", dimension + 1, [[dimension]]),
            axis_term("rbf", dimension + 1, scale_groups(dimension, settings.ard)),
        ]
        fitted.append(fit_terms(terms, inputs, y, settings, derive_seed(seed, index)))
    return Cokriging(tuple(fitted))
