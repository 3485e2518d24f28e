"""One hand of a small four-player game, exactly: a pair's best response, and a solution."""
