"""Many tables as a Stable-Baselines3 `VecEnv`. It needs the `sb3` extra."""

from truc_env.adapters.sb3 import TrucVecEnv

__all__ = ["TrucVecEnv"]
