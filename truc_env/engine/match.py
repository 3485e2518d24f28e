"""From hand to hand: the deal, the score, and what an episode pays."""

import numpy as np

from truc_env.engine.jit import inlined
from truc_env.engine.moves import around, open_hand
from truc_env.engine.state import Ruleset, Table
from truc_env.rules.constants import HAND, NONE

ONE_HAND, MATCH_FOR_POINTS, MATCH_FOR_WIN = range(3)  # episodes
GOES_ON, HAND_OVER, ENDED, TRUNCATED = range(4)  # how an episode stands
_GRAIN = 2**15


@inlined
def draw(table: Table, count: int) -> int:
    """A number below `count`, from the table's own SplitMix64 (Steele, Lea and Flood, 2014)."""
    table.rng += np.uint64(0x9E3779B97F4A7C15)
    bits = table.rng
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return int(np.int64(bits >> np.uint64(16)) * count >> 48)


@inlined
def shuffle(rules: Ruleset, table: Table) -> None:
    """Fisher-Yates, as far as the cards that are dealt. It also draws whose gestures are caught."""
    for place in range(HAND * rules.players + rules.turns_a_card):
        other = np.uint64(place + draw(table, rules.deck - place))
        table.deck[place], table.deck[other] = table.deck[other], table.deck[place]
    for seat in range(rules.players if rules.signals else 0):
        table.caught[seat] = draw(table, _GRAIN) < rules.catch * _GRAIN


@inlined
def hold(table: Table, seat: int, first: int, second: int, third: int) -> None:
    """Put three kinds in a seat's hand, in order."""
    low, high = min(first, second, third), max(first, second, third)
    table.held[seat, 0] = low
    table.held[seat, 1] = first + second + third - low - high
    table.held[seat, 2] = high


@inlined
def deal(rules: Ruleset, table: Table) -> None:
    """Start a hand from the deck as it lies."""
    table.turned = table.deck[HAND * rules.players] // rules.suits if rules.turns_a_card else NONE
    kind_of = rules.kind_of[max(table.turned, 0)]
    for seat in range(rules.players):
        first = kind_of[np.uint8(table.deck[HAND * seat])]
        second = kind_of[np.uint8(table.deck[HAND * seat + 1])]
        third = kind_of[np.uint8(table.deck[HAND * seat + 2])]
        hold(table, seat, first, second, third)
    open_hand(rules, table)


@inlined
def new_match(rules: Ruleset, table: Table) -> None:
    table.score[0] = table.score[1] = table.hands_played = 0
    table.dealer = draw(table, rules.players)
    shuffle(rules, table)
    deal(rules, table)


@inlined
def next_hand(rules: Ruleset, table: Table) -> None:
    for side in range(2):
        table.score[side] += table.points[side]
    table.hands_played += 1
    table.dealer = around(rules, table.dealer + 1)
    shuffle(rules, table)
    deal(rules, table)


@inlined
def go_on(rules: Ruleset, table: Table, status: int) -> None:
    """Deal the next hand, or start the next episode, if the hand is over."""
    if status == HAND_OVER:
        next_hand(rules, table)
    elif status != GOES_ON:
        new_match(rules, table)


@inlined
def match_winner(rules: Ruleset, table: Table) -> int:
    for side in range(2):
        if table.score[side] + table.points[side] >= rules.target:
            return side
    return NONE


@inlined
def status(rules: Ruleset, table: Table, episode: int) -> int:
    if table.seat != NONE:
        return GOES_ON
    if episode == ONE_HAND or match_winner(rules, table) != NONE:
        return ENDED
    return TRUNCATED if table.hands_played + 1 >= rules.max_hands else HAND_OVER


@inlined
def reward(rules: Ruleset, table: Table, episode: int) -> int:
    """What side 0 gets for the last move. Side 1 gets the opposite."""
    if episode != MATCH_FOR_WIN:
        return table.points[0] - table.points[1]
    winner = match_winner(rules, table)
    return 0 if winner == NONE else 1 - 2 * winner
