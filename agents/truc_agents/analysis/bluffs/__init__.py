"""How an agent bluffs, and what bluffing is worth."""
