"""What play reveals: beliefs, the values of moves, and bluffing."""
