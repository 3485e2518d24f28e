"""Judging agents by play."""
