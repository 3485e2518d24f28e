"""Tables to play at: many at once in `Tables` and `BatchEnv`, and one by name in `Game`."""
