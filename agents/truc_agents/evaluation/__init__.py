"""Agents against each other: duels, tournaments and reports."""
