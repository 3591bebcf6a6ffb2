"""What a fitted model tells us: how far to trust it, what drives it, and how uncertainty passes through it."""
