# Scores every model of every cell and repeat on held-out rows.
use rule design as sweep with:
    wildcard_constraints:
        stage="sweep",
