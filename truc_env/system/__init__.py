"""What the game needs of the computer: files, cores, memory, and a look at users' code."""
