"""Models that fuse fidelities: NARGP, co-kriging and the automatic ensemble."""
