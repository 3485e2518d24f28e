"""The Gymnasium environments: one learner's seat, at one table or at many."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from truc_env.adapters import spaces
from truc_env.adapters.seats import LEARNER, Seats, Skipped
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice, check_int
from truc_env.render import FPS, MODES, Renderer
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import check_action
from truc_env.tables.tables import MAX_TABLES, SETUP_OPTIONS, check_actions, episode_code
from truc_env.views.hand import Hand

__all__ = ["SeatEnv", "SeatVectorEnv"]


class _Face:
    """What the two environments share. docs/ecosystem.md describes the arguments."""

    def _configure(
        self,
        rules: RulesLike = "catalan",
        episode: str = "match",
        reward: str = "win",
        render_mode: str | None = None,
        *,
        opponent: Any = None,
        partner: Any = None,
        observation: str = "flat",
        on_illegal: str = "fold",
        render_seat: int | None = LEARNER,
        **options: Any,
    ) -> Any:
        """Gives one table's observation space."""
        self.rules = Rules.load(rules, **options)
        self._seats = Seats(
            self.rules, episode_code(episode, reward), opponent, partner, on_illegal
        )
        self._flat = check_choice("observation", observation, ("flat", "dict")) == "flat"
        self._renderer = Renderer(self.rules, render_mode, render_seat)
        self.render_mode = self._renderer.mode
        return spaces.flat(self.rules) if self._flat else spaces.masked(self.rules)

    def _report(self, illegal: Array | None, skipped: Skipped | None) -> tuple[Any, dict[str, Any]]:
        """All tables' observations and infos. The keys are always the same."""
        observation, mask = self._seats.observe()
        count = len(mask)
        info = {
            "action_mask": mask,
            "illegal": np.zeros(count, np.bool_) if illegal is None else illegal,
            "skipped_episodes": np.zeros(count, np.int64) if skipped is None else skipped.episodes,
            "skipped_reward": np.zeros(count, np.float32) if skipped is None else skipped.reward,
        }
        if self._flat:
            return observation, info
        return {"observation": observation, "action_mask": mask.copy()}, info

    def _render(self, row: int) -> Any:
        return self._renderer.render(Hand(self.rules, self._seats.tables.state[row]))


def _row(batch: Any, row: int) -> Any:
    if isinstance(batch, dict):
        return {key: _row(value, row) for key, value in batch.items()}
    return batch[row].item() if batch.ndim == 1 else batch[row].copy()


class SeatEnv(_Face, gymnasium.Env):
    """`gymnasium.make("truc_env:truc/Truc-v0", opponent="honest")`."""

    metadata = {"render_modes": list(MODES), "render_fps": FPS}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.observation_space = self._configure(*args, **kwargs)
        self.action_space = spaces.actions(self.rules)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else check_int("seed", seed, 0))
        setup = spaces.known_options(options or {}, SETUP_OPTIONS)
        return self._show(None, self._seats.reset(1, self.np_random, setup))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seats, rows = self._seats, self._seats.tables.all
        if seats.status[0] >= match.ENDED:
            raise TrucError("the episode is over. Call reset().")
        rewards, illegal = seats.step(
            rows, check_actions([check_action(action)], 1), self.np_random
        )
        observation, info = self._show(illegal, None)
        status = int(seats.status[0])
        return (
            observation,
            float(rewards[0]),
            status == match.ENDED,
            status == match.TRUNCATED,
            info,
        )

    def _show(self, illegal: Array | None, skipped: Skipped | None) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, info = self._report(illegal, skipped)
        return _row(observation, 0), _row(info, 0)

    def action_masks(self) -> Array:
        """The legal actions as booleans, under the name that Stable-Baselines3 looks for."""
        return self._seats.observe()[1][0].astype(bool)

    def render(self) -> Any:
        return self._render(0)


class SeatVectorEnv(_Face, VectorEnv):
    """`gymnasium.make_vec("truc_env:truc/Truc-v0", 1024, opponent="honest")`."""

    metadata = {**SeatEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *args: Any,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **kwargs: Any,
    ) -> None:
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_TABLES)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        mode = check_choice("autoreset_mode", mode, ("NextStep", "SameStep"))
        self.autoreset_mode = AutoresetMode(mode)  # Gymnasium reads the metadata, and TorchRL this
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._configure(*args, **kwargs)
        self.single_action_space = spaces.actions(self.rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else check_int("seed", seed, 0))
        setup = spaces.known_options(options or {}, SETUP_OPTIONS)
        return self._show(None, self._seats.reset(self.num_envs, self.np_random, setup))

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        seats, rows, rng = self._seats, self._seats.tables.all, self.np_random
        over = seats.status >= match.ENDED  # from the step before; its action is ignored
        rewards, illegal = seats.step(rows[~over], check_actions(actions, len(rows))[~over], rng)
        terminated = (seats.status == match.ENDED) & ~over
        truncated = (seats.status == match.TRUNCATED) & ~over
        final: dict[str, Any] = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            over = terminated | truncated
            final = self._final(over, illegal) if over.any() else {}
        observation, info = self._show(illegal, seats.restart(rows[over], rng, {}))
        return observation, rewards, terminated, truncated, info | final

    def _final(self, over: Array, illegal: Array) -> dict[str, Any]:
        observation, info = self._report(illegal, None)
        last = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(over):
            last[row] = _row(observation, int(row))
        info |= {f"_{key}": over.copy() for key in info}
        return {
            "final_obs": last,
            "_final_obs": over,
            "final_info": info,
            "_final_info": over.copy(),
        }

    def _show(self, illegal: Array | None, skipped: Skipped | None) -> tuple[Any, dict[str, Any]]:
        observation, info = self._report(illegal, skipped)
        # Gymnasium marks with `_key` the tables that have an entry: here, all of them.
        return observation, info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}

    def action_masks(self) -> Array:
        return self._seats.observe()[1].astype(bool)

    def render(self) -> Any:
        return tuple(self._render(row) for row in range(self.num_envs))
