# Fits the multi-fidelity models, each from its restarts.
use rule design as fusion with:
    wildcard_constraints:
        stage="fusion",
