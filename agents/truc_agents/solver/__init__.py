"""Exact answers for two-player games."""
