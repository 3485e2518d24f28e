"""Fixed views of a game, on which one agent can be told from another."""

import numpy as np

from truc_env.policy import sample
from truc_env.rules import Rules
from truc_env.rules.constants import FOLD
from truc_env.tables.tables import Tables, table_seeds
from truc_env.views import Views


def probe_views(rules: Rules, count: int) -> Views:
    """Views from all through a hand, at the opening score and at others."""
    tables, rng = Tables(rules, table_seeds(count, 0)), np.random.default_rng(0)
    tables.state["score"][1::2] = rng.integers(rules.target, size=(count // 2, 2))
    tables.redeal(tables.all)
    moves = np.arange(count) // 2 % (3 * rules.players)
    for move in range(moves.max()):
        rows = np.flatnonzero(moves > move)
        weights = tables.views(rows).mask.astype(np.float32)
        weights[:, FOLD] = 0
        status, _ = tables.play(rows, sample(weights / weights.sum(axis=1, keepdims=True), rng))
        tables.go_on(rows, status)
    return tables.views(tables.all)
