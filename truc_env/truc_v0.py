"""The PettingZoo AEC environment."""

from truc_env.adapters.pettingzoo import TrucEnv, env, raw_env

__all__ = ["TrucEnv", "env", "raw_env"]
