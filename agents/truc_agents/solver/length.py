"""How many hands a match lasts, and so whether `max_hands` can cut it short."""

import math

from truc_env.rules import Rules


def most_scoring_hands(rules: Rules) -> int:
    """The longest match in which no hand is drawn.

    >>> most_scoring_hands(Rules())
    23
    """
    return 2 * math.ceil(rules.target / rules.stakes[0]) - 1


def ample_hands(rules: Rules) -> int:
    """A `max_hands` that ends no match, or next to none unless hands are drawn for ever."""
    return 4 * most_scoring_hands(rules) + 20 if rules.has_draws else most_scoring_hands(rules)


def cards_always_draw(rules: Rules) -> bool:
    """Whether only a fold can score."""
    return rules.has_draws and len(rules.ranks) == 1 and rules.trumps == "none"
