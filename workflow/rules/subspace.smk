# Learns the reduction: an active subspace, level sets, or a kernel-based or local subspace.
use rule design as subspace with:
    wildcard_constraints:
        stage="subspace",
