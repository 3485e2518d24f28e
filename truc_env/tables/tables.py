"""Many tables, any of which can be moved on its own. Every environment is built on this."""

import copy
import hashlib
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from truc_env.engine import arrays, match
from truc_env.engine.legality import LEGAL, REASONS
from truc_env.engine.state import VIEW, Array, new_tables, ruleset
from truc_env.errors import (
    IllegalMove,
    TrucError,
    check_choice,
    check_int,
    check_list,
    quoted,
    seed_sequence,
)
from truc_env.rules import Rules
from truc_env.rules.actions import action_count, action_names, seat_name
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.ladder import ENVITS
from truc_env.system.machine import require_memory
from truc_env.views import Views
from truc_env.views.observation import layout

MAX_TABLES = 4_000_000
_BOOKKEEPING = 400  # bytes that go with an observation: its table, view, mask and reward
SETUP_OPTIONS = ("score", "dealer", "hands", "turned", "caught")

# Called after each move with the tables, the rows that moved, and the episode's status there.
Watcher = Callable[["Tables", Array, Array], None]


def check_episode(episode: object) -> str:
    return check_choice("episode", episode, ("match", "hand"))


def episode_code(episode: str, reward: str = "win") -> int:
    """The kernel's name for an episode and what it pays."""
    for_points = check_choice("reward", reward, ("win", "points")) == "points"
    if check_episode(episode) == "hand":
        return match.ONE_HAND
    return match.MATCH_FOR_POINTS if for_points else match.MATCH_FOR_WIN


def table_seeds(count: int, seed: int | None, *stream: int) -> Array:
    """A seed for each table. The first ones do not depend on how many follow."""
    count = check_int("the number of tables", count, 1, MAX_TABLES)
    return seed_sequence(seed, *stream).generate_state(count, np.uint64)


def check_table_count(rules: Rules, count: Any, observations: int, more_bytes: int = 0) -> int:
    """A number of tables that fits in memory, where each needs so many observations at once."""
    count = check_int("the number of tables", count, 1, MAX_TABLES)
    each = observations * (4 * layout(rules).size + _BOOKKEEPING) + more_bytes
    require_memory(count * each, f"{count:,} tables need", "Use fewer")
    return count


def check_score(rules: Rules, score: Any) -> tuple[int, int]:
    first, second = (
        check_int("each side's score", points, 0, rules.target - 1)
        for points in check_list("score", score, 2)
    )
    return first, second


def check_caught(rules: Rules, seats: Any) -> list[bool]:
    """For each seat, whether it is among those whose gestures are caught."""
    listed = [check_int("each seat", s, 0, rules.players - 1) for s in check_list("caught", seats)]
    caught = [seat in listed for seat in range(rules.players)]
    if (rules.catch == 0 and any(caught)) or (rules.catch == 1 and not all(caught)):
        raise TrucError(f"with catch = {rules.catch:g}, caught cannot be {listed}.")
    return caught


def check_actions(actions: Any, count: int) -> Array:
    """One whole number for each table, as the kernel takes them."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError):
        raise TrucError(f"actions must be an array of integers, not {quoted(actions)}.") from None
    if array.shape != (count,):
        raise TrucError(f"actions must have the shape ({count},), one a table, not {array.shape}.")
    if array.dtype.kind not in "iu":
        raise TrucError(f"actions must be integers, not {array.dtype}.")
    return array.astype(np.int64, "C", copy=not array.flags.writeable)


class Tables:
    """Tables that are dealt and ready. A finished hand stays as it ended until `go_on`.

    `rows` are always int64 arrays of distinct tables.
    """

    def __init__(self, rules: Rules, seeds: Array, episode: int = match.MATCH_FOR_WIN) -> None:
        self.rules = rules
        self.episode = episode
        self.ruleset = ruleset(rules)
        self.state = new_tables(seeds)
        self.all = np.arange(len(seeds))
        self.start(self.all)

    @classmethod
    def of_hands(cls, rules: Rules, state: Array) -> "Tables":
        """Copies of some tables as they stand, each to the end of its hand."""
        tables = cls(rules, np.zeros(len(state), np.uint64), match.ONE_HAND)
        tables.state[:] = state
        return tables

    @property
    def seat(self) -> Array:
        """Who is to move at each table, or NONE."""
        return self.state["seat"]

    def start(self, rows: Array) -> None:
        arrays.start(self.ruleset, self.state, rows)

    def redeal(self, rows: Array) -> None:
        """Start the hands again after a change to the score, the dealer or the deck."""
        arrays.redeal(self.ruleset, self.state, rows)

    def set_up(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Change freshly dealt hands to have the SETUP_OPTIONS that are given."""
        if not isinstance(options, Mapping):
            raise TrucError(f"options must be a dict, not {quoted(options)}.")
        given = {
            check_choice("set-up option", name, SETUP_OPTIONS): value
            for name, value in options.items()
            if value is not None
        }
        cards = self._placed_cards(given)
        caught = check_caught(self.rules, given["caught"]) if "caught" in given else None
        if "score" in given:
            self.state["score"][rows] = check_score(self.rules, given["score"])
        if "dealer" in given:
            self.state["dealer"][rows] = check_int(
                "dealer", given["dealer"], 0, self.rules.players - 1
            )
        if caught is not None:
            self.state["caught"][rows, : self.rules.players] = caught
        if cards:
            arrays.stack_decks(self.state, rows, np.array(list(cards.items())))
        self.redeal(rows)

    def _placed_cards(self, given: Mapping[str, Any]) -> dict[int, int]:
        rules, names = self.rules, {}
        if "hands" in given:
            hands = check_list("hands", given["hands"], rules.players)
            names = dict(
                enumerate(card for h in hands for card in check_list("each hand", h, HAND))
            )
        if "turned" in given:
            if rules.trumps != "turned":
                raise TrucError(f"turned is given, but no card is turned in {rules.name}.")
            names[HAND * rules.players] = given["turned"]
        cards = [rules.card(name) for name in names.values()]
        if len(set(cards)) < len(cards):
            twice = max(cards, key=cards.count)
            raise TrucError(f"{rules.card_name(twice)} is dealt twice.")
        return dict(zip(names, cards, strict=True))

    def views(self, rows: Array, seats: Array | None = None) -> Views:
        """The views of `seats`, or else of the seats to move."""
        records = np.empty(len(rows), VIEW)
        seats = self.seat[rows] if seats is None else seats.astype(np.int8)
        arrays.observe(self.ruleset, self.state, rows, seats, records)
        return Views(self.rules, records)

    def observe_all(self, rows: Array, first: Array) -> Array:
        """Every seat's observation side by side, from seat `first` on: the whole state."""
        seats = (first[:, None] + np.arange(self.rules.players)) % self.rules.players
        views = self.views(np.repeat(rows, self.rules.players), seats.ravel())
        return views.observation.reshape(len(rows), -1)

    def check(self, rows: Array, actions: Array) -> None:
        wrong = arrays.first_illegal(self.ruleset, self.state, rows, actions)
        if wrong != NONE:
            error = illegal_action(self.rules, self.state, rows[wrong], int(actions[wrong]))
            raise IllegalMove(f"table {rows[wrong]}: {error}")

    def play(self, rows: Array, actions: Array) -> tuple[Array, Array]:
        """Move every table, or none if an action is illegal. Gives statuses and rewards by side."""
        self.check(rows, actions)
        status, rewards = np.empty(len(rows), np.int8), np.empty((len(rows), 2), np.float32)
        arrays.play(self.ruleset, self.state, rows, actions, self.episode, status, rewards)
        return status, rewards

    def run(self, rows: Array, choose: Callable[[Array], Array], *watchers: Watcher) -> None:
        """Play these tables to the ends of their episodes. `choose(rows)` gives their actions."""
        while len(rows):
            status, _ = self.play(rows, choose(rows))
            for watcher in watchers:
                watcher(self, rows, status)
            going = status < match.ENDED
            rows = rows[going]
            self.go_on(rows, status[going])

    def lots(self, rows: Array, side: int) -> Array:
        """For each table, a number from 0 to 1 that is the side's own until the next deal."""
        seeds = self.state["rng"][rows].tolist()
        digests = (hashlib.blake2b(f"{seed} {side}".encode(), digest_size=6) for seed in seeds)
        return np.array([int.from_bytes(each.digest()) for each in digests]) / 2**48

    def results(self, rows: Array) -> Array:
        """Of episodes that have ended: 1 if side 0 won, -1 if it lost, and 0 if nobody won."""
        state = self.state[rows]
        points = state["points"].astype(np.int64)
        won = points > 0
        if self.episode != match.ONE_HAND:
            won = state["score"] + points >= self.rules.target
        return won[:, 0].astype(np.int64) - won[:, 1]

    def go_on(self, rows: Array, status: Array) -> None:
        """Deal the next hand, or start the next episode, wherever a hand is over."""
        arrays.go_on(self.ruleset, self.state, rows, status)


class Independent:
    """Every copy is a deep one. A shallow copy would share the tables, and move its original."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


def legal_actions(rules: Rules, tables: Array, row: int) -> list[int]:
    compiled = ruleset(rules)
    actions = range(action_count(rules))
    return [action for action in actions if arrays.refusal(compiled, tables, row, action) == LEGAL]


def attempt_at(rules: Rules, action: int, turned: int = NONE) -> str:
    """An action as a verb."""
    name = action_names(rules, turned)[action]
    return f"call {name}" if name in ENVITS else name.replace(":", " ")


def illegal_action(rules: Rules, tables: Array, row: int, action: int) -> IllegalMove:
    """The error for an action that the kernel refuses."""
    seat = int(tables["seat"][row])
    if seat == NONE:
        return IllegalMove("nobody can move: the game is over.")
    names = action_names(rules, int(tables["turned"][row]))
    exists = 0 <= action < len(names)
    attempt = (
        attempt_at(rules, action, int(tables["turned"][row])) if exists else f"take action {action}"
    )
    reason = REASONS[arrays.refusal(ruleset(rules), tables, row, action if exists else NONE)]
    legal = ", ".join(f"{a} ({names[a]})" for a in legal_actions(rules, tables, row))
    return IllegalMove(f"{seat_name(seat)} cannot {attempt}: {reason}. Legal actions: {legal}.")
