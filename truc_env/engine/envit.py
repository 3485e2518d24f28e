"""The envit: a side bet on the best count. Its ladder, what it pays, and the declaring."""

from truc_env.engine.jit import compiled
from truc_env.engine.state import Ruleset, Table
from truc_env.rules.constants import HAND, MAX_PIPS, NONE

_PAIR = 20
MAX_COUNT = _PAIR + 2 * MAX_PIPS


@compiled
def _count_two(rules: Ruleset, one: int, other: int) -> int:
    if rules.suit[one] == rules.suit[other] or min(rules.suit[one], rules.suit[other]) == NONE:
        return _PAIR + rules.pips[one] + rules.pips[other]
    return max(rules.pips[one], rules.pips[other])


@compiled
def count(rules: Ruleset, first: int, second: int, third: int) -> int:
    """The best that one or two of these three kinds make."""
    best = max(_count_two(rules, first, second), _count_two(rules, first, third))
    return max(best, _count_two(rules, second, third))


@compiled
def _dealt(table: Table, seat: int, place: int) -> int:
    """A played card, or else one that is still held."""
    played = table.played[place, seat]
    return table.held[seat, HAND - 1 - place] if played == NONE else played


@compiled
def count_of(rules: Ruleset, table: Table, seat: int) -> int:
    return count(rules, _dealt(table, seat, 0), _dealt(table, seat, 1), _dealt(table, seat, 2))


@compiled
def is_open(rules: Ruleset, table: Table) -> bool:
    """Whether a seat that has played no card may open it. A view will do for the table."""
    return rules.calls and table.envit_seat == NONE and (table.level == 0 or rules.late_envit)


@compiled
def may_follow(rules: Ruleset, table: Table, call: int) -> bool:
    """Whether the ladder has this call above those that were made. A view will do."""
    for higher in range(call + 1, rules.calls):
        if table.envit_calls[higher]:
            return False
    return table.envit_calls[call] < rules.call_limit[call]


@compiled
def side_could_open(rules: Ruleset, table: Table, side: int) -> bool:
    unplayed = False
    for seat in range(side, rules.players, 2):
        unplayed |= table.played[0, seat] == NONE
    return unplayed and is_open(rules, table)


@compiled
def _points_called(rules: Ruleset, table: Table) -> tuple[int, int]:
    """The points of all the calls so far, and those of the last."""
    total = last = 0
    for call in range(rules.calls):
        if table.envit_calls[call]:
            last = rules.call_points[call]
            total += table.envit_calls[call] * last
    return total, last


@compiled
def offer(rules: Ruleset, table: Table) -> int:
    """What the calls so far pay if they are accepted."""
    if not table.envit_calls[rules.calls - 1]:
        return _points_called(rules, table)[0]
    ahead = max(table.score[0], table.score[1])
    in_malas = rules.falta_wins_in_malas and 2 * ahead <= rules.target
    return rules.target if in_malas else rules.target - ahead


@compiled
def cost(rules: Ruleset, table: Table) -> int:
    """And if they are refused: the calls before the last, or else 1."""
    total, last = _points_called(rules, table)
    return max(total - last, int(table.envit_seat != NONE))


@compiled
def declare(rules: Ruleset, table: Table) -> int:
    """Fill in who speaks and what is said. Gives the side of the best count."""
    leader = (table.dealer + 1) % rules.players
    best, holder = NONE, 1  # seats are counted from the leader here
    even, odd = 0, 1  # each side's next to speak
    for seat in range(rules.players):
        table.said[seat] = table.speakers[seat] = NONE
    for turn in range(rules.players):
        speaker = even if holder & 1 else odd
        if speaker >= rules.players:
            break
        even, odd = (even + 2, odd) if holder & 1 else (even, odd + 2)
        seat = table.speakers[turn] = (leader + speaker) % rules.players
        own = count_of(rules, table, seat) if table.heard[leader] == NONE else table.heard[seat]
        if own > best or (own == best and speaker < holder):
            best, holder, table.said[seat] = own, speaker, own
    return (leader + holder) & 1
