"""A hand's strength: its side's chance of winning the cards, given only one seat's view.

Every way that the unseen cards can lie is as likely as any other, and each is played out
perfectly by both sides with the cards open and no more calls. A draw counts as half. With two
players all the ways are counted. In teams, some are sampled, always the same for the same view.
"""

import numpy as np

from truc_agents.policies.abstraction import plain
from truc_env.engine.jit import compiled
from truc_env.engine.match import draw
from truc_env.engine.moves import around, play, power
from truc_env.engine.state import MAX_KINDS, ON_TURN, TABLE, Array, Ruleset, Table, View, ruleset
from truc_env.engine.unseen import count_unseen
from truc_env.engine.views import follow_view
from truc_env.errors import TrucError, check_int
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, MAX_DECK, MAX_PLAYERS, NONE
from truc_env.system.machine import parallel_map
from truc_env.views import Views

SAMPLES = 128
_SIX_PLAYERS = 8  # times fewer samples, as each takes far longer
_DEPTH = HAND * MAX_PLAYERS + 3
_CARD_FIELDS = ("hand", "partner", "turned", "played", "face_down", "leader")
_CHUNK = 512
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # scatters numbers that differ little


def strength(views: Views, samples: int = SAMPLES, threads: int = 1) -> Array:
    """float[n]: for each view, the chance that the seat's side wins the cards, from 0 to 1.

    The seat must be the one to move. `samples` is the number of deals tried with four players.
    With six it is an eighth of that.

    >>> from truc_env import Game
    >>> strength(Game(dealer=1, hands=[["3o", "3c", "3b"], ["2e", "2b", "7o"]]).view()).tolist()
    [1.0]
    """
    if not isinstance(views, Views) or views.waiting.any():
        raise TrucError("strength takes the Views of seats that are to move, such as game.view().")
    samples, threads = check_int("samples", samples, 1), check_int("threads", threads, 1)
    return _weigh(views, samples, threads, by_card=False)[:, HAND]


def card_strengths(views: Views, samples: int) -> Array:
    """float[n, 4]: the strength after each held card, if one is due, and then the strength."""
    return _weigh(views, samples, 1, by_card=True)


def double_dummy(rules: Rules, tables: Array, rows: Array, known: Array | None = None) -> Array:
    """Like `card_strengths`, for the seats to move, but of the real cards: each 0, 0.5 or 1.

    Calls change none of them, so `known`, from `no_results`, keeps them until the next card. With
    two players it keeps them for all tables whose cards compare alike.
    """
    results = np.zeros((len(rows), HAND + 1))
    known = no_results(len(tables)) if known is None else known
    _double_dummy(ruleset(rules), tables, rows, known, results, *_stack())
    return results


def no_results(tables: int) -> Array:
    return np.full(tables, NONE, [("cards", "i8"), ("results", "f8", HAND + 1)])


def _stack() -> tuple[Array, Array, Array]:
    """For `_play_out`, at each depth: the table, how many cards were tried, and the best result."""
    return np.zeros(_DEPTH, TABLE), np.zeros(_DEPTH, np.int64), np.zeros(_DEPTH, np.int64)


def _weigh(views: Views, samples: int, threads: int, by_card: bool) -> Array:
    """Calls do not change strength, so views with the same cards are worked out once."""
    if not len(views):
        return np.zeros((0, HAND + 1))
    views, seats = plain(views), max(views.rules.players, 4)
    samples = max(samples // _SIX_PLAYERS, 1) if seats == 6 else samples
    fields = {name: views.records[name] for name in _CARD_FIELDS}
    fields |= {name: fields[name][..., :seats] for name in ("played", "face_down")}
    fields["partner"] = fields["partner"][:, : HAND * (seats // 2 - 1)]
    cards = np.hstack([field.reshape(len(views), -1) for field in fields.values()])
    keys = cards.view(f"V{cards.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    records, table = views.records[first], np.zeros((len(first), HAND + 1))
    seeds = cards[first].astype(np.uint64) @ np.uint64(0x100000001B3) ** np.arange(
        cards.shape[1], dtype=np.uint64
    )

    def fill(start: int) -> None:
        part = slice(start, start + _CHUNK)
        _strengths(
            ruleset(views.rules),
            records[part],
            seeds[part],
            samples,
            by_card,
            table[part],
            np.zeros(MAX_KINDS, np.int64),
            np.zeros(MAX_DECK, np.int8),
            *_stack(),
        )

    for _ in parallel_map(fill, range(0, len(first), _CHUNK), threads):
        pass
    return table[inverse]


@compiled
def _play_out(rules: Ruleset, tables: Array, root: int, tried: Array, best: Array) -> int:
    """Minimax from `tables[root]`: side 0 loses (0), draws (1) or wins (2).

    Strong cards are tried first, as a win ends the search. Of the cards that are beaten already,
    only the weakest is tried: it never hurts to keep a stronger one.
    """
    depth, tried[root], best[root] = root, 0, NONE
    while True:
        table = tables[depth]
        while depth > root and table.trick == HAND - 1 and table.seat != NONE:
            play(rules, table, FIRST_CARD + table.held[table.seat, 0])
        if table.seat == NONE:
            result = 1 + int(table.points[0] > 0) - int(table.points[1] > 0)
        else:
            place, side = HAND - 1 - table.trick - tried[depth], table.seat & 1
            if place >= 0 and best[depth] != 2:
                tried[depth] += 1
                kind, weaker = table.held[table.seat, place], table.held[table.seat, place - 1]
                if place == 0 or power(rules, kind) > max(power(rules, weaker), table.best - 1):
                    depth += 1
                    tables[depth], tried[depth], best[depth] = table, 0, NONE
                    play(rules, tables[depth], FIRST_CARD + kind)
                continue
            result = 2 - best[depth] if side else best[depth]
        if depth == root:
            return result
        depth -= 1
        best[depth] = max(best[depth], 2 - result if tables[depth].seat & 1 else result)


@compiled
def _double_dummy(
    ruleset: Array,
    states: Array,
    rows: Array,
    known: Array,
    results: Array,
    tables: Array,
    tried: Array,
    best: Array,
) -> None:
    for n, row in enumerate(rows):
        table = states[row]
        due = around(ruleset[0], table.trick_leader + table.position)
        if ruleset[0].players == 2:
            cards = _pattern(ruleset[0], table, due)
            kept = known[(np.uint64(cards) * _SPREAD >> np.uint64(32)) % np.uint64(len(known))]
        else:
            cards, kept = MAX_PLAYERS * table.trick + table.position, known[row]
        if kept.cards != cards:
            tables[0], kept.cards = table, cards
            _drop_bets(ruleset[0], tables[0])
            for place in range(HAND + 1):
                kept.results[place] = 0
            _score(ruleset[0], tables, due, True, 1.0, tried, best, kept.results)
        for place in range(HAND if table.seat == due else 0):
            results[n, place] = kept.results[place]
        results[n, HAND] = abs(((table.seat ^ due) & 1) - kept.results[HAND])


@compiled
def _pattern(rules: Ruleset, table: Table, due: int) -> int:
    """All that two players' open results rest on, as the digits of one number."""
    pattern = 4 * due + 2 * table.dealer + table.position
    for trick in range(HAND):
        pattern = 4 * pattern + table.tricks[trick] + 1
    for place in range(HAND):
        own = power(rules, table.held[due, place])
        for other in range(HAND + 1):
            theirs = table.best if other == HAND else power(rules, table.held[1 - due, other])
            pattern = 4 * pattern + int(own >= theirs) + int(own > theirs)
    return pattern


@compiled
def _drop_bets(rules: Ruleset, table: Table) -> None:
    """Go on with the cards, whatever waits for an answer, and for the stake alone."""
    table.asked, table.seat = ON_TURN, around(rules, table.trick_leader + table.position)
    table.envit_result = table.envit_winner = NONE


@compiled
def _lay_out(rules: Ruleset, view: View, table: Table) -> None:
    """The view's hand with the cards that the viewer knows."""
    follow_view(rules, view, table)
    _drop_bets(rules, table)
    for place in range(HAND):
        table.held[0, place] = view.hand[place]
        for seat in range(1, MAX_PLAYERS):
            known = NONE if seat & 1 else view.partner[HAND * (seat // 2 - 1) + place]
            table.held[seat, place] = known


@compiled
def _left_in_hand(table: Table, seat: int) -> int:
    return HAND - table.trick - (table.played[table.trick, seat] != NONE)


@compiled
def _score(
    rules: Ruleset,
    tables: Array,
    seat: int,
    by_card: bool,
    weight: float,
    tried: Array,
    best: Array,
    out: Array,
) -> None:
    """Add a seat's result in the deal at `tables[0]`."""
    table, result = tables[0], 0
    if by_card and table.seat == seat:
        for place in range(HAND - table.trick):
            tables[1] = table
            play(rules, tables[1], FIRST_CARD + table.held[seat, place])
            after = abs(2 * (seat & 1) - _play_out(rules, tables, 1, tried, best))
            out[place] += weight * after / 2
            result = max(result, after)
    else:
        result = abs(2 * (seat & 1) - _play_out(rules, tables, 0, tried, best))
    out[HAND] += weight * result / 2


@compiled
def _deal_at_random(rules: Ruleset, view: View, table: Table, pool: Array) -> None:
    dealt = 0
    for seat in range(1, rules.players):
        known = seat & 1 == 0 and view.partner[HAND * (seat // 2 - 1)] != NONE
        for count in range(0 if known else _left_in_hand(table, seat)):
            other = dealt + draw(table, len(pool) - dealt)
            pool[dealt], pool[other] = pool[other], pool[dealt]
            place = count
            while place and table.held[seat, place - 1] > pool[dealt]:
                table.held[seat, place] = table.held[seat, place - 1]
                place -= 1
            table.held[seat, place] = pool[dealt]
            dealt += 1


@compiled
def _ways(unseen: Array, hand: Array, count: int) -> float:
    """The hands of real cards that have these kinds."""
    ways, alike = 1.0, 0
    for place in range(count):
        alike = alike + 1 if place and hand[place] == hand[place - 1] else 0
        ways *= max(unseen[hand[place]] - alike, 0) / (alike + 1)
    return ways


@compiled
def _strengths(
    ruleset: Array,
    views: Array,
    seeds: Array,
    samples: int,
    by_card: bool,
    out: Array,
    unseen: Array,
    pool: Array,
    tables: Array,
    tried: Array,
    best: Array,
) -> None:
    rules = ruleset[0]
    for row in range(len(views)):
        view, table, total = views[row], tables[0], 0.0
        _lay_out(rules, view, table)
        count_unseen(rules, view, unseen)
        if rules.players == 2:
            count, hand = _left_in_hand(table, 1), table.held[1]
            for low in range(rules.kinds if count > 0 else 1):
                for middle in range(low, rules.kinds if count > 1 else low + 1):
                    for high in range(middle, rules.kinds if count > 2 else middle + 1):
                        hand[0], hand[1], hand[2] = low, middle, high
                        ways = _ways(unseen, hand, count)
                        if ways:
                            _score(rules, tables, 0, by_card, ways, tried, best, out[row])
                            total += ways
        else:
            size, table.rng, total = 0, seeds[row], samples
            for kind in range(rules.kinds):
                for _ in range(unseen[kind]):
                    pool[size] = kind
                    size += 1
            for _ in range(samples):
                _deal_at_random(rules, view, table, pool[:size])
                _score(rules, tables, 0, by_card, 1.0, tried, best, out[row])
        for place in range(HAND + 1):  # a loop compiles far sooner than an array expression
            out[row, place] /= total
