"""Multi-fidelity Bayesian calibration (Absi and Mahadevan), on the fitted surrogates."""
