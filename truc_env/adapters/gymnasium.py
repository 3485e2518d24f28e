"""The Gymnasium environment: one learner's seat at one table."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.utils import seeding

from truc_env.adapters import spaces
from truc_env.adapters.learner import FIXED, METADATA, LearnerEnv, row_of
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.rules.actions import check_action
from truc_env.tables.tables import SETUP_OPTIONS, check_actions

__all__ = ["SeatEnv"]


class SeatEnv(LearnerEnv, gymnasium.Env):
    """What `gymnasium.make("truc_env:truc/Truc-v0")` gives: the learner at seat 0.

    It takes the arguments of the PettingZoo environment except `record`, and these:

    - `opponent` is any agent, by default `random`. `partner` is the opponent unless it is given.
    - `observation` is "flat", or "dict" to add the mask, which is also in `info["action_mask"]`.
    - `on_illegal` is "fold" by default, and `render_seat` is 0.
    - `max_episode_steps` truncates an episode after so many of the learner's moves.

    `reset` skips episodes that end before the learner has moved, and counts them in the info's
    `skipped_episodes` and `skipped_reward`. After an episode's end the mask allows only a fold.
    """

    metadata = METADATA

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.observation_space = self._configure(1, *args, **kwargs)
        self.action_space = spaces.actions(self.rules)
        self._np_random, self._np_random_seed = seeding.np_random()  # now, so that a copy has it

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seats = self._seats
        setups = [(seats.all, spaces.known_options(options, SETUP_OPTIONS))]
        seats.check_setups(setups)
        super().reset(seed=None if seed is None else check_int("seed", seed, 0))
        observation, info = self._show(None, seats.reset(setups, self.np_random))
        return row_of(observation, 0), row_of(info, 0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seats = self._seats
        if seats.status[0] >= match.ENDED:
            raise TrucError("the episode is over. Call reset().")
        actions = check_actions([check_action(action)], 1)
        rewards, illegal = seats.step(seats.all, actions, self.np_random)
        observation, info = self._show(illegal, None)
        status = int(seats.status[0])
        ended, truncated = status == match.ENDED, status == match.TRUNCATED
        return row_of(observation, 0), float(rewards[0]), ended, truncated, row_of(info, 0)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """A fixed argument is refused here, or else a wrapper would keep the value unseen."""
        return super().set_wrapper_attr(name, value, force=force or name in FIXED)

    def action_masks(self) -> Array:
        """The legal actions as booleans, under the name that Stable-Baselines3 looks for."""
        return self._seats.observe()[1][0].astype(bool)

    def render(self) -> Any:
        return self._frames(self._seats.all)[0]
