"""The game as text, for language models."""

from truc_env.adapters.text import TextEnv

__all__ = ["TextEnv"]
