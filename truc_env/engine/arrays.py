"""The kernel's entry points from Python: each applies it to some `rows` of an array of tables."""

from truc_env.engine import envit, legality, match, moves, views
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.state import Array
from truc_env.rules.constants import NONE


@compiled
def start(ruleset: Array, tables: Array, rows: Array) -> None:
    for row in rows:
        match.new_match(ruleset[0], tables[row])


@compiled
def redeal(ruleset: Array, tables: Array, rows: Array) -> None:
    """Start the hands again after a change to the score, the dealer or the deck."""
    for row in rows:
        match.deal(ruleset[0], tables[row])


@compiled
def next_hand(ruleset: Array, tables: Array) -> int:
    """At a single table. Gives the seat to move."""
    match.next_hand(ruleset[0], tables[0])
    return tables[0].seat


@compiled
def stack_decks(tables: Array, rows: Array, placed: Array) -> None:
    """Swap each (place, card) into the decks. The other cards stay uniformly shuffled."""
    for row in rows:
        deck = tables[row].deck
        for i in range(len(placed)):
            place, card, found = placed[i, 0], placed[i, 1], 0
            while deck[found] != card:
                found += 1
            deck[found], deck[place] = deck[place], card


@compiled
def refusal(ruleset: Array, tables: Array, row: int, action: int) -> int:
    return legality.refusal(ruleset[0], tables[row], action)


@compiled
def move_refusal(ruleset: Array, tables: Array, action: int, holds_card: bool) -> int:
    """At a single table, where the caller knows better whether the action's card is held."""
    move = legality.move_of(ruleset[0], action)
    return legality.move_refusal(ruleset[0], tables[0], move, holds_card)


@compiled
def first_illegal(ruleset: Array, tables: Array, rows: Array, actions: Array) -> int:
    for i, row in enumerate(rows):
        if legality.refusal(ruleset[0], tables[row], actions[i]) != legality.LEGAL:
            return i
    return NONE


@inlined
def play_one(ruleset: Array, tables: Array, row: int, action: int, episode: int) -> tuple[int, int]:
    """Take a legal action. Gives the episode's status and side 0's reward."""
    rules, table = ruleset[0], tables[row]
    moves.play(rules, table, action)
    if table.seat != NONE:
        return match.GOES_ON, 0
    return match.status(rules, table, episode), match.reward(rules, table, episode)


@compiled
def try_one(ruleset: Array, tables: Array, action: int, episode: int) -> tuple[int, int, int]:
    """`play_one` at a single table, and then the seat to move. The status is NONE if refused."""
    status, reward = NONE, 0
    if legality.refusal(ruleset[0], tables[0], action) == legality.LEGAL:
        status, reward = play_one(ruleset, tables, 0, action, episode)
    return status, reward, tables[0].seat


@compiled
def play(
    ruleset: Array,
    tables: Array,
    rows: Array,
    actions: Array,
    episode: int,
    status: Array,
    rewards: Array,
) -> None:
    for i, row in enumerate(rows):
        status[i], reward = play_one(ruleset, tables, row, actions[i], episode)
        rewards[i, 0], rewards[i, 1] = reward, -reward


@compiled
def go_on(ruleset: Array, tables: Array, rows: Array, status: Array) -> None:
    for i, row in enumerate(rows):
        match.go_on(ruleset[0], tables[row], status[i])


@compiled
def observe(ruleset: Array, tables: Array, rows: Array, seats: Array, out: Array) -> None:
    for i, row in enumerate(rows):
        views.observe(ruleset[0], tables[row], seats[i], out[i])


@compiled
def write_masks(ruleset: Array, records: Array, masks: Array) -> None:
    for i in range(len(records)):
        legality.write_mask(ruleset[0], records[i], masks[i])


@compiled
def write_moves(ruleset: Array, records: Array, scratch: Array, out: Array) -> None:
    """List each view's (seat, action) pairs in order."""
    table = scratch[0]
    for i in range(len(records)):
        views.follow_view(ruleset[0], records[i], table)
        for move in range(table.moves):
            out[i, move, 0], out[i, move, 1] = table.log[move, 0], table.log[move, 1]


@compiled
def write_counts(ruleset: Array, hands: Array, counts: Array) -> None:
    """The count of each row of three kinds."""
    for i, hand in enumerate(hands):
        counts[i] = envit.count(ruleset[0], hand[0], hand[1], hand[2])
