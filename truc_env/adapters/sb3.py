"""Many tables as a Stable-Baselines3 `VecEnv`. It needs the `sb3` extra."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from truc_env.adapters import attributes
from truc_env.adapters.learner import FIXED, METADATA, SHARED_SETTINGS, TABLE_SETTINGS, row_of
from truc_env.adapters.vector import SeatVectorEnv
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.tables.tables import Independent

__all__ = ["TrucVecEnv"]


class TrucVecEnv(Independent, VecEnv):
    """Takes the arguments of the Gymnasium environment, and steps all its tables in one call."""

    def __init__(self, num_envs: int, **kwargs: Any) -> None:
        if "autoreset_mode" in kwargs:
            raise TrucError("a VecEnv takes no autoreset_mode: it always resets in the same step.")
        self._env = env = SeatVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **kwargs)
        self._actions: Array | None = None
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = METADATA
        self._first_infos: dict[str, Array] = {}  # of each table's episode, by key
        del self.reset_infos  # made from those when it is read, which is rare

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to a setting is `set_attr` for all the tables."""
        if name in (*TABLE_SETTINGS, *SHARED_SETTINGS, *FIXED):
            setattr(self._env, name, value)
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name == "reset_infos":
            return [row_of(self._first_infos, row) for row in range(self.num_envs)]
        if name not in (*TABLE_SETTINGS, *SHARED_SETTINGS):
            raise AttributeError(f"TrucVecEnv has no attribute {name!r}.")
        return getattr(self._env, name)

    def reset(self) -> Any:
        """`seed(n)` seeds the generator that the tables share."""
        observation, info = self._env.reset(seed=self._seeds[0], options=self._options)
        self._reset_seeds()
        self._reset_options()
        self._first_infos = {key: info[key] for key in info if not key.startswith("_")}
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        """An episode's last info has every key. For speed, earlier ones have at most `illegal`."""
        actions, self._actions = self._actions, None
        if actions is None:
            raise TrucError("call step_async(actions) first.")
        observation, rewards, terminated, truncated, info = self._env.step(actions)
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(info["illegal"]).tolist():
            infos[row]["illegal"] = True
        if len(rows := np.flatnonzero(done)):
            for key in ("action_mask", "skipped_episodes", "skipped_reward"):
                self._first_infos[key][rows] = info[key][rows]
            info["cut"] = ~terminated
            keys = ("final_obs", "cut", "illegal", "skipped_episodes", "skipped_reward")
            for row, last, cut, illegal, episodes, reward in zip(
                rows.tolist(), *(info[key][rows].tolist() for key in keys), strict=True
            ):
                infos[row] = {
                    "terminal_observation": last,
                    "TimeLimit.truncated": cut,
                    "illegal": illegal,
                    "skipped_episodes": episodes,
                    "skipped_reward": reward,
                }
        return observation, rewards, done, infos

    def _rows(self, indices: Any) -> Array:
        count = self.num_envs
        if indices is None:
            return np.arange(count)
        listed = indices if isinstance(indices, Iterable) else [indices]
        return np.array([check_int("an index", i, -count, count - 1) % count for i in listed], int)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return attributes.call(self._env, self._rows(indices), method_name, *args, **kwargs)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return attributes.read(self._env, self._rows(indices), attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Change a setting, such as the `opponent`, from the next move on."""
        attributes.change(self._env, self._rows(indices), attr_name, [value])

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * len(self._rows(indices))

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            raise TrucError('images need render_mode="rgb_array".')
        return list(self._env.render())

    def close(self) -> None:
        self._env.close()
