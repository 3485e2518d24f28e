"""Many tables as a Stable-Baselines3 `VecEnv`. It needs the `sb3` extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from truc_env.adapters.gymnasium import SeatVectorEnv
from truc_env.engine.state import Array

__all__ = ["TrucVecEnv"]


class TrucVecEnv(VecEnv):
    """Takes the arguments of the Gymnasium environment, and steps all its tables in one call."""

    def __init__(self, num_envs: int, **kwargs: Any) -> None:
        self._env = env = SeatVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **kwargs)
        super().__init__(num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        observation, _ = self._env.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observation, rewards, terminated, truncated, info = self._env.step(self._actions)
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(done):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = bool(truncated[row])
        for key in ("illegal", "skipped_episodes", "skipped_reward"):
            for row in np.flatnonzero(info[key]):
                infos[row][key] = info[key][row].item()
        return observation, rewards, done, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """For the methods that give a result for each table: `action_masks` and `render`."""
        results = getattr(self._env, method_name)(*args, **kwargs)
        return [results[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._env, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return list(self._env.render())

    def close(self) -> None:
        self._env.close()
