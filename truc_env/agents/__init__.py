"""What an agent is, with a memory or without, and how agents are seated at tables."""
