"""The ways to learn. Each is one file that owns its networks and its update."""
