"""The one Gaussian process core: kernels, likelihood, conditioning and prediction."""
