"""What the single and the vector Gymnasium environments share: arguments, settings and reports."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from truc_env.adapters import spaces
from truc_env.adapters.roles import ROLES
from truc_env.adapters.seats import LEARNER, Seats, Skipped
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice
from truc_env.render import FPS, MODES, check_render_mode, check_render_seat, render
from truc_env.rules import OPTIONS, Rules, RulesLike
from truc_env.tables.tables import Independent, episode_code
from truc_env.views.hand import Hand

METADATA: dict[str, Any] = {"render_modes": list(MODES), "render_fps": FPS}
TABLE_SETTINGS = ("opponent", "partner", "on_illegal")  # each table has its own
SHARED_SETTINGS = ("render_mode", "render_seat")
FIXED = {"rules", "episode", "reward", "observation", "max_episode_steps", *OPTIONS}


class LearnerEnv(Independent):
    """One learner's seat at some tables. `SeatEnv` describes the arguments.

    The settings are attributes, which can be changed at any time. The other arguments cannot.
    """

    rules: Rules
    render_mode: str | None
    render_seat: int | None

    def _configure(
        self,
        count: int,
        /,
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
        vars(self)["rules"] = rules = Rules.load(rules, **options)
        self._seats = Seats(rules, episode_code(episode, reward), count)
        self._flat = check_choice("observation", observation, ("flat", "dict")) == "flat"
        self.render_mode, self.render_seat = render_mode, render_seat
        self.partner, self.opponent, self.on_illegal = partner, opponent, on_illegal
        return spaces.flat(rules) if self._flat else spaces.masked(rules)

    def __getattr__(self, name: str) -> Any:
        """A table setting: the first table's, if they differ."""
        if name not in TABLE_SETTINGS:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        return self._read_setting(name, self._seats.all[:1])[0]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED:
            raise TrucError(f"{name} cannot be changed: give it when the environment is made.")
        if name in TABLE_SETTINGS:
            self._change_setting(name, self._seats.all, [value])
        elif name == "render_mode":
            super().__setattr__(name, check_render_mode(value))
        elif name == "render_seat":
            super().__setattr__(name, check_render_seat(self.rules, value))
        else:
            super().__setattr__(name, value)

    def _read_setting(self, name: str, rows: Array) -> list[Any]:
        if name in ROLES:
            return self._seats.lineup.policies(name, rows)
        return ["fold" if folds else "raise" for folds in self._seats.folds_illegal[rows]]

    def _change_setting(self, name: str, rows: Array, values: Sequence[Any]) -> None:
        """One value for all these tables, or one for each."""
        if name in ROLES:
            self._seats.lineup.assign(name, rows, values)
        else:
            self._seats.folds_illegal[rows] = [
                check_choice(name, value, ("raise", "fold")) == "fold" for value in values
            ]

    def _report(self, illegal: Array | None, skipped: Skipped | None) -> tuple[Any, dict[str, Any]]:
        """All tables' observations and infos. The keys are always the same."""
        observation, mask = self._seats.observe()
        skipped = skipped or Skipped.none(len(mask))
        info = {
            "action_mask": mask,
            "illegal": np.zeros(len(mask), np.bool_) if illegal is None else illegal,
            "skipped_episodes": skipped.episodes,
            "skipped_reward": skipped.reward,
        }
        if self._flat:
            return observation, info
        return {"observation": observation, "action_mask": mask.copy()}, info

    def _show(self, illegal: Array | None, skipped: Skipped | None) -> tuple[Any, dict[str, Any]]:
        """The report after a reset or a step, which the `human` mode also prints."""
        if self.render_mode == "human":
            self._frames(self._seats.all)
        return self._report(illegal, skipped)

    def _frames(self, rows: Array) -> list[Any]:
        hands = (Hand(self.rules, self._seats.tables.state[row]) for row in rows)
        return [render(hand, self.render_mode, self.render_seat) for hand in hands]


def row_of(batch: Any, row: int) -> Any:
    """One table's part of an observation or an info."""
    if isinstance(batch, dict):
        return {key: row_of(value, row) for key, value in batch.items()}
    return batch[row].item() if batch.ndim == 1 else batch[row].copy()
