"""Seeds that follow from what is computed, never from when or where."""

import hashlib
import json


def derive_seed(*identity: str | int | float | None) -> int:
    """A 32-bit seed that depends on nothing but `identity`."""
    digest = hashlib.sha256(json.dumps(identity, default=int).encode()).digest()
    return int.from_bytes(digest[:4], "big")
