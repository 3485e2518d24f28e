"""The Gymnasium environments."""

from truc_env.adapters.gymnasium import SeatEnv
from truc_env.adapters.vector import SeatVectorEnv

__all__ = ["SeatEnv", "SeatVectorEnv"]
