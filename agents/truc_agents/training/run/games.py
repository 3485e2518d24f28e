"""The defaults of PPO's self-play that depend on the kind of game. A later kind overrides."""

from collections.abc import Callable
from typing import NamedTuple

from truc_env.rules import Rules


class Kind(NamedTuple):
    name: str
    includes: Callable[[Rules], bool]
    defaults: dict[str, float]


# A side that spars brings up the rare lines, so the agent needs less entropy and pull. With higher
# stakes that is not enough: some seeds leave a costly raise unanswered.
LOW_STAKES = Kind(
    "two players with stakes of at most 3 and no envit",
    lambda rules: rules.players == 2 and max(rules.stakes) <= 3 and not rules.envits,
    {"pull": 0.4, "entropy": 0.04, "final_entropy": 0.005, "barrier": 0.03, "sparring": 0.2},
)
# A pair gains most by leaving the usual lines together, so a team must meet all lines in training.
TEAMS = Kind(
    "teams",
    lambda rules: rules.players > 2,
    {
        "by_stake": False,
        "pull": 0.6,
        "entropy": 0.015,
        "final_entropy": 0.005,
        "barrier": 0.2,
        "sparring": 1.5,
        "looking": 1,
        "trace": 0.4,
        "average": 0.4,
    },
)
# With few cards there is time to learn from a truer and slower pair, and little need to mix moves.
SMALL_DECK = Kind(
    "teams with at most 16 cards",
    lambda rules: rules.players > 2 and rules.deck <= 16,
    {
        "learning_rate": 0.007,
        "by_stake": True,
        "sparring": 3,
        "looking": 0.7,
        "blind_barrier": True,
        "sharpen": 1.25,
    },
)
KINDS = (LOW_STAKES, TEAMS, SMALL_DECK)
