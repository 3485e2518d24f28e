"""The PettingZoo AEC environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pettingzoo import AECEnv

from truc_env.adapters import spaces
from truc_env.engine import arrays, match
from truc_env.engine.legality import LEGAL
from truc_env.engine.state import VIEW, Array
from truc_env.errors import TrucError, check_choice, quoted
from truc_env.render import FPS, MODES, check_render_mode, check_render_seat, render
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import action_count, check_action, seat_name
from truc_env.system.files import PathLike
from truc_env.tables.game import Game
from truc_env.tables.tables import SETUP_OPTIONS, Independent, Tables, episode_code, table_seeds
from truc_env.views.encoding import scratch_for
from truc_env.views.observation import layout, observe_one

__all__ = ["TrucEnv", "env", "raw_env"]


class TrucEnv(Independent, AECEnv):
    """Truc as a PettingZoo AEC environment. Its agents are `player_0` and so on.

    - `render_mode` is "ansi", "human" or "rgb_array". `render_seat` shows only what one seat sees.
    - `on_illegal` is "raise", or "fold", which also sets `info["illegal"]`.
    - `record` is a file to add each hand to.

    To limit a match's length, use the rule option `max_hands`. `max_cycles` is refused.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "truc_v0",
        "render_modes": list(MODES),
        "render_fps": FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "catalan",
        episode: str = "match",
        reward: str = "win",
        render_mode: str | None = None,
        *,
        render_seat: int | None = None,
        on_illegal: str = "raise",
        record: PathLike | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.rules = Rules.load(rules, **options)
        self._episode = episode_code(episode, reward)
        self._folds_illegal = check_choice("on_illegal", on_illegal, ("raise", "fold")) == "fold"
        self.render_mode = check_render_mode(render_mode)
        self.render_seat = check_render_seat(self.rules, render_seat)
        self._record = record
        self._layout = layout(self.rules)
        self._actions = action_count(self.rules)
        self._seeds = table_seeds(1, None)
        self._game: Game | None = None
        self._seats = {seat_name(seat): seat for seat in range(self.rules.players)}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.agent_selection = self.possible_agents[0]  # so that `last` can ask for a reset
        self.observation_spaces = {name: spaces.masked(self.rules) for name in self._seats}
        self.action_spaces = {name: spaces.actions(self.rules) for name in self._seats}
        self.state_space = spaces.flat(self.rules, self.rules.players)
        self._make_scratch()

    def _make_scratch(self) -> None:
        self._view = np.zeros(1, VIEW)
        self._words = scratch_for(self._layout.codes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _record=None)
        self._make_scratch()  # an unpickled array may be read-only

    @property
    def game(self) -> Game:
        """The game in play, with all its cards. Read it, or copy it to look ahead."""
        if self._game is None:
            raise TrucError("call reset() first.")
        return self._game

    def observation_space(self, agent: str) -> Any:
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        self._seat_of(agent)
        return self.action_spaces[agent]

    def _seat_of(self, agent: str) -> int:
        if agent not in self._seats:
            raise TrucError(f"there is no agent {quoted(agent)}, only {', '.join(self._seats)}.")
        return self._seats[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start an episode. `options` set up its first hand, as in `Game`."""
        if seed is not None:
            seeds = table_seeds(1, seed)
        else:
            seeds = self._seeds if self._game is None else self._game._tables.state["rng"]
        tables = Tables(self.rules, seeds, self._episode)
        if options is not None:
            tables.set_up(tables.all, spaces.known_options(options, SETUP_OPTIONS))
        self._game = Game._at(tables, self._record)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"illegal": 0} for agent in self.agents}
        self.agent_selection = self.possible_agents[tables.seat[0]]
        self._stale = False
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """A seat's observation and its mask, which is all zeros when it is not to move."""
        seat, tables = self._seat_of(agent), self.game._tables
        observation = np.empty(self._layout.size, np.float32)
        mask = np.zeros(self._actions, np.int8)
        observe_one(
            tables.ruleset,
            tables.state,
            seat,
            self._layout.codes,
            self._view,
            self._words,
            observation,
            mask,
        )
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """Every seat's observation side by side, seat 0 first. It is for critics only."""
        tables = self.game._tables
        return tables.observe_all(tables.all, np.zeros(1, np.int8))[0]

    def step(self, action: Any) -> None:
        game, agent = self.game, self.agent_selection
        if game.over:
            if not self.agents:
                raise TrucError("the episode is over. Call reset().")
            self._was_dead_step(action)
            return
        action = check_action(action)
        illegal = (
            self._folds_illegal
            and 0 <= action < self._actions
            and arrays.refusal(game._tables.ruleset, game._tables.state, 0, action) != LEGAL
        )
        reward = game._act(game.legal_actions()[0] if illegal else action)
        self._cumulative_rewards[agent] = 0.0
        if illegal or self.infos[agent]["illegal"]:
            self.infos = {**self.infos, agent: {"illegal": int(illegal)}}
        if reward or self._stale:
            self.rewards = {
                name: float(-reward if seat & 1 else reward) for name, seat in self._seats.items()
            }
            self._accumulate_rewards()
            self._stale = bool(reward)
        if game.over:
            self.terminations = dict.fromkeys(self.agents, game._status == match.ENDED)
            self.truncations = dict.fromkeys(self.agents, game._status == match.TRUNCATED)
            self.agent_selection = self.agents[0]
        else:
            self.agent_selection = self.possible_agents[game._seat]
        if self.render_mode == "human":
            self.render()

    def render(self, mode: str | None = None) -> Any:
        """Show the table, in `mode` or else in the environment's `render_mode`."""
        mode = self.render_mode if mode is None else mode
        return render(self.game.hand, mode, self.render_seat, self.game.last_hand)

    def close(self) -> None:
        """There is nothing to release."""


env = raw_env = TrucEnv
