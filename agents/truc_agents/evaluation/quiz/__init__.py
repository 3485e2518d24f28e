"""Positions with exact move values: as data, as a fixed test, and as rewards."""
