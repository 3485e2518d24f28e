"""The sparse network and its vectors: the only code below Numba."""
