"""Policies: scripted, neural and tabular, and how they are stored and named."""
