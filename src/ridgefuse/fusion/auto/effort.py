"""How much work a fit spends. Plentiful data pins hyperparameters down, so it needs less averaging."""

from dataclasses import dataclass

_MOST_MEMBERS = 24
# Memory and prediction time grow with each member's observations squared.
_MEMBER_ENTRIES = 1e6


@dataclass(frozen=True)
class Effort:
    """Hyperparameters are learned on `searched` observations, in at most `steps` steps.

    The ensemble keeps about `members` draws of them. With one member a candidate is its posterior mode
    alone, which a few more steps on `refined` observations finish. Without `folds`, it is scored by
    leave-one-out at that mode.
    """

    searched: int
    steps: int
    folds: int
    members: int
    refined: int = 0


def effort_for(observations: int, quick: bool, supporting: int = 0) -> Effort:
    """`supporting` observations, from cheaper levels, cost time but do not settle the hyperparameters."""
    members = max(2, min(_MOST_MEMBERS, int(_MEMBER_ENTRIES / observations**2)))
    if quick:
        return Effort(250, 80, 0, 6 if observations <= 120 else 1)
    if observations <= 160:
        return Effort(160, 100, 5, members)
    if observations - supporting <= 320:
        return Effort(320, 100, 3, members)
    return Effort(400, 120, 0, 1, refined=1500)
