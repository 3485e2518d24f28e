"""A block of a slow duel, played a few tables at a time, so that whole hands come as it goes."""

from collections.abc import Callable, Iterator

import numpy as np

from truc_agents.analysis.duplicate import Recorder, Sitting
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.rules.constants import HAND, NONE
from truc_env.tables.tables import Tables

_WAVE = 128  # tables


def play_in_waves(
    sitting: Sitting, recorder: Recorder, played: Callable[[float], None]
) -> Iterator[Recorder]:
    """Gives each wave's hands. `played` is told how many of the tables are done, by estimate."""
    rows = sitting.tables.all
    for part in sitting.parts(rows) if sitting.linked else _waves(rows):
        with sitting.lineup.at(part):
            for wave in _waves(part):
                hands = Recorder()

                def watch(tables: Tables, rows: Array, status: Array, wave: Array = wave) -> None:
                    played(wave[-1] + 1 - _left(tables, rows[status < match.ENDED]).sum())

                played(wave[0])
                sitting.play(wave, hands, recorder, watch)
                yield hands


def _waves(rows: Array) -> list[Array]:
    return [rows[at : at + _WAVE] for at in range(0, len(rows), _WAVE)]


def _left(tables: Tables, rows: Array) -> Array:
    """The share of each table's episode that is still to play."""
    state, rules = tables.state[rows], tables.rules
    if tables.episode == match.ONE_HAND:
        return 1 - (state["played"] != NONE).sum(axis=(1, 2)) / (HAND * rules.players)
    return 1 - np.max(state["score"].astype(int) + state["points"], axis=1) / rules.target
