"""The Gymnasium vector environment: one learner's seat at many tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from truc_env.adapters import attributes, spaces
from truc_env.adapters.learner import METADATA, LearnerEnv, row_of
from truc_env.adapters.seats import Setups
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice, check_int, check_list, quoted
from truc_env.render import HEIGHT, WIDTH
from truc_env.tables.tables import MAX_TABLES, SETUP_OPTIONS, check_actions, check_table_count

__all__ = ["SeatVectorEnv"]

# Observations of a table that exist at once: the space's bounds, two steps, the final one of an
# episode and the opponent's.
_KEPT = 8
_PICTURES = 3 * (3 * WIDTH * HEIGHT)  # bytes: a picture, and two copies for tiling it with others


class SeatVectorEnv(LearnerEnv, VectorEnv):
    """What `gymnasium.make_vec("truc_env:truc/Truc-v0", 1024)` gives: tables that move together.

    It takes the arguments of the single environment. `autoreset_mode` is "NextStep", "SameStep" or
    "Disabled". `opponent`, `partner` and `on_illegal` can be changed at any time, for each table.

    One seed serves all the tables. With a list of seeds, which is slower, each table plays as a
    single environment would. The option `reset_mask` resets only some tables.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *args: Any,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_TABLES)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        mode = check_choice("autoreset_mode", mode, (known.value for known in AutoresetMode))
        self.autoreset_mode = AutoresetMode(mode)  # Gymnasium reads the metadata, and TorchRL this
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._max_steps = None
        if max_episode_steps not in (None, -1):  # -1 is Gymnasium's "no limit"
            self._max_steps = check_int("max_episode_steps", max_episode_steps, 1)
        self.single_observation_space = self._configure(self.num_envs, *args, **kwargs)
        check_table_count(self.rules, self.num_envs, _KEPT)
        self.single_action_space = spaces.actions(self.rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._steps = np.zeros(self.num_envs, np.int64)  # in each table's episode
        self._over = np.zeros(self.num_envs, np.bool_)  # it ended, and no other has begun
        self._np_random, self._np_random_seed = seeding.np_random()  # now, so that a copy has it

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | Sequence[Mapping[str, Any] | None] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """`seed` and `options` are for all tables, or lists with an entry for each."""
        rows = self._seats.all
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            rows = rows[self._check_mask(options.pop("reset_mask"))]
        setups = self._setups(rows, options)
        self._seats.check_setups(setups)
        self._seed(rows, seed)
        skipped = self._seats.reset(setups, self.np_random)
        self._steps[rows], self._over[rows] = 0, False
        observation, info = self._show(None, skipped)
        return observation, _marked(info, np.isin(self._seats.all, rows))

    def _check_mask(self, given: Any) -> Array:
        mask = np.array(check_list("reset_mask", given, self.num_envs))
        if mask.dtype != np.bool_ or mask.ndim != 1:
            raise TrucError(f"reset_mask must be a boolean for each table, not {quoted(given)}.")
        return mask

    def _setups(self, rows: Array, options: Any) -> Setups:
        if not isinstance(options, list | tuple):
            return [(rows, spaces.known_options(options, SETUP_OPTIONS))]
        alike: dict[str, list[int]] = {}
        for row, own in enumerate(check_list("options", options, self.num_envs)):
            alike.setdefault(repr(own), []).append(row)
        return [
            (np.array(group), spaces.known_options(options[group[0]], SETUP_OPTIONS))
            for group in alike.values()
        ]

    def _seed(self, rows: Array, seed: Any) -> None:
        """One seed for all tables starts the generator that they share. Else each gets its own."""
        if seed is None:
            return
        if isinstance(seed, list | tuple) or np.ndim(seed):
            listed = check_list("seed", seed, self.num_envs)
            own = {row: listed[row] for row in rows.tolist() if listed[row] is not None}
        elif len(rows) < self.num_envs:
            own = {row: check_int("seed", seed, 0) + row for row in rows.tolist()}
        else:
            super().reset(seed=check_int("seed", seed, 0))
            self._seats.generators.clear()
            return
        self._seats.generators |= {
            row: np.random.default_rng(check_int("seed", number, 0)) for row, number in own.items()
        }

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        seats, rng, waiting = self._seats, self.np_random, self._over
        if self.autoreset_mode == AutoresetMode.DISABLED and waiting.any():
            raise TrucError(
                f"the episode at table {waiting.argmax()} is over. "
                'Call reset(options={"reset_mask": ...}).'
            )
        moving = ~waiting  # a table that ended in the step before takes no action in this one
        actions = check_actions(actions, self.num_envs)
        rewards, illegal = seats.step(seats.all[moving], actions[moving], rng)
        self._steps += 1
        terminated, truncated = seats.status == match.ENDED, seats.status == match.TRUNCATED
        if self._max_steps is not None:
            truncated |= self._steps >= self._max_steps
        terminated, truncated = terminated & moving, truncated & moving
        self._over = terminated | truncated
        final: dict[str, Any] = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            waiting, self._over = self._over, waiting
            final = self._final(waiting, illegal) if waiting.any() else {}
        self._steps[waiting] = 0
        observation, info = self._show(illegal, seats.restart(seats.all[waiting], rng))
        info = _marked(info, np.ones(self.num_envs, np.bool_))
        return observation, rewards, terminated, truncated, info | final

    def _final(self, over: Array, illegal: Array) -> dict[str, Any]:
        observation, info = self._report(illegal, None)
        last = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(over).tolist():
            last[row] = observation[row].copy() if self._flat else row_of(observation, row)
        return _marked({"final_obs": last, "final_info": _marked(info, over)}, over)

    def action_masks(self) -> Array:
        return self._seats.observe()[1].astype(bool)

    def render(self) -> Any:
        return tuple(self._frames(self._seats.all))

    def _frames(self, rows: Array) -> list[Any]:
        if self.render_mode == "rgb_array" and len(rows):
            check_table_count(self.rules, len(rows), _KEPT, _PICTURES)
        return super()._frames(rows)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each table's attribute, or the result of its method, as in `SyncVectorEnv`."""
        if name in attributes.METHODS:
            return tuple(attributes.call(self, self._seats.all, name, *args, **kwargs))
        if args or kwargs:
            attributes.check_method(name)
        return tuple(attributes.read(self, self._seats.all, name))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting: to one value, or to a list with a value for each table."""
        listed = isinstance(values, list | tuple)
        values = check_list(name, values, self.num_envs) if listed else [values]
        attributes.change(self, self._seats.all, name, values)


def _marked(info: dict[str, Any], tables: Array) -> dict[str, Any]:
    """Gymnasium marks with `_key` the tables that have an entry under a key."""
    return info | {f"_{key}": tables.copy() for key in info}
