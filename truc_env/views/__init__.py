"""What a seat knows: as `Views` for policies, as an observation, and as cards for people."""

from truc_env.views.views import Views

__all__ = ["Views"]
