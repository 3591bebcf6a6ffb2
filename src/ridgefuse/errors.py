"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class RidgefuseError(ValueError):
    """Bad input or a failed step. The message names the file, row or key, and the remedy."""


def nearest_hint(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to `name`, or lists the valid names."""
    by_folded = {choice.casefold(): choice for choice in valid}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}."
