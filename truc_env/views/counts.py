"""The counts of the envit, for many hands at once."""

import functools
import itertools

import numpy as np

from truc_env.engine import arrays
from truc_env.engine.envit import MAX_COUNT
from truc_env.engine.state import Array, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import HAND


def counts_of(rules: Rules, hands: Array) -> Array:
    """For each row of three kinds."""
    counts = np.empty(len(hands), np.int64)
    arrays.write_counts(ruleset(rules), np.ascontiguousarray(hands, np.int64), counts)
    return counts


@functools.lru_cache(maxsize=64)
def count_odds(rules: Rules) -> Array:
    """The chance of each count in a random hand."""
    hands = np.array(list(itertools.combinations(range(rules.deck), HAND)))
    return np.bincount(counts_of(rules, hands), minlength=MAX_COUNT + 1) / len(hands)
