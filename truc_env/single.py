"""The Gymnasium environments."""

from truc_env.adapters.gymnasium import SeatEnv, SeatVectorEnv

__all__ = ["SeatEnv", "SeatVectorEnv"]
