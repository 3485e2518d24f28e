"""Exact answers for two-player games without trumps."""
