"""Agents that read the game as text."""
