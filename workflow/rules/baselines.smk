# Fits the other single-fidelity models that a study is compared with.
use rule design as baselines with:
    wildcard_constraints:
        stage="baselines",
