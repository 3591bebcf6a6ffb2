"""The parameter space: scaling, sampling designs and built-in functions."""
