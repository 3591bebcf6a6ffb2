# Fits the response surface on the reduced inputs, and generates the low-fidelity level from it.
use rule design as low_fidelity with:
    wildcard_constraints:
        stage="low_fidelity",
