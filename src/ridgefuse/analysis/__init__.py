"""How far to trust a fitted model, what drives it, and how uncertainty passes through it."""
