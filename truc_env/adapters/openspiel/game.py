"""The OpenSpiel game. Importing this registers it as `python_truc`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyspiel

from truc_env.adapters.openspiel.dealing import card_count, catch_count
from truc_env.adapters.openspiel.observer import Observer
from truc_env.adapters.openspiel.parameters import DEFAULTS, from_parameters, to_parameters
from truc_env.adapters.openspiel.state import TrucState
from truc_env.engine.state import most_moves
from truc_env.errors import TrucError, quoted
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import action_count
from truc_env.rules.constants import MAX_PLAYERS
from truc_env.rules.options import most_points

NAME = "python_truc"
_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="One hand of Truc",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=DEFAULTS,
)


def load_game(rules: RulesLike = "catalan", score: Sequence[int] = (0, 0), **options: Any) -> Any:
    """One hand of any rules, as an OpenSpiel game. Seat 0 leads, and `score` is by side.

    `pyspiel.load_game("python_truc(rules=le-truc,target=6,reraise=no,stakes=1 2 4)")` works too.
    Observers have perfect recall. States can be resampled, so the Python IS-MCTS can play.
    """
    given = Rules.load(rules)
    rules = Rules.load(given, **options)
    if rules.max_hands not in (1, given.max_hands):
        raise TrucError("max_hands does not apply: an OpenSpiel game is one hand.")
    return pyspiel.load_game(NAME, to_parameters(rules, score))


class TrucGame(pyspiel.Game):
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self.rules, self.score = rules, score = from_parameters(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=action_count(rules),
            max_chance_outcomes=rules.deck,
            num_players=rules.players,
            min_utility=-float(most_points(rules)),
            max_utility=float(most_points(rules)),
            utility_sum=0.0,
            max_game_length=most_moves(rules),
        )
        super().__init__(_TYPE, info, to_parameters(rules, score))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules, self.score)

    def new_initial_state(self, description: Any = None) -> TrucState:
        if description is not None:
            raise TrucError("a state cannot be made from a description. Apply its actions instead.")
        return TrucState(self)

    def max_chance_nodes_in_history(self) -> int:
        return card_count(self.rules) + catch_count(self.rules)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer:
        if isinstance(iig_obs_type, Mapping):  # with no type, OpenSpiel passes `params` first
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise TrucError(f"the observer takes no parameters, but got {quoted(params)}.")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=True)
        return Observer(self.rules, kind.public_info, kind.private_info)


pyspiel.register_game(_TYPE, TrucGame)
