"""The card games of the Truc family, as environments."""

import gymnasium
import pettingzoo

from truc_env import truc_v0
from truc_env.errors import IllegalMove, TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, FOLD, RAISE
from truc_env.tables.batch import BatchEnv, Step
from truc_env.tables.game import Game
from truc_env.views import Views

__all__ = [
    "ACCEPT",
    "FOLD",
    "RAISE",
    "BatchEnv",
    "Game",
    "IllegalMove",
    "Rules",
    "Step",
    "TrucError",
    "Views",
    "truc_v0",
]

pettingzoo.register("aec", "truc/truc-v0", entry_point="truc_env.truc_v0:env")
gymnasium.register(
    "truc/Truc-v0",
    entry_point="truc_env.single:SeatEnv",
    vector_entry_point="truc_env.single:SeatVectorEnv",
)
