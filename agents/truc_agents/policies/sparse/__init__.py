"""CPU kernels for the built-in MLP, which skip the work on zeros."""
