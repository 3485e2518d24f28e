"""The game as text, for language models."""

from truc_env.adapters.text import TextEnv, prompt, read_replies

__all__ = ["TextEnv", "prompt", "read_replies"]
