"""Training recipes side by side, over several seeds."""
