# Fits the high-fidelity Gaussian process, and takes the gradients of its mean.
use rule design as gradients with:
    wildcard_constraints:
        stage="gradients",
