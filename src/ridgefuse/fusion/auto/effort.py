"""How much work a fit spends. Plentiful data pins hyperparameters down, so it needs less averaging."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """Hyperparameters are learned on `searched` observations; the ensemble keeps about `members` processes.

    Without `folds`, a candidate is its posterior mode alone, scored by leave-one-out at that mode.
    """

    searched: int
    folds: int
    members: int
    steps: int
    quick: bool = False


def effort_for(observations: int, quick: bool) -> Effort:
    if quick:
        return Effort(250, 0, 6 if observations <= 120 else 1, 80, quick=True)
    if observations <= 160:
        return Effort(160, 5, 24, 100)
    if observations <= 320:
        return Effort(320, 3, 10, 100)
    return Effort(500, 0, 1, 150)
