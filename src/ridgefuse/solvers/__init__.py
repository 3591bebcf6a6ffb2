"""Users' solvers: what defines one, how it is run, and the append-only store of its runs."""
