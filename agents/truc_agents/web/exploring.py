"""What an agent does with every hand at one point of a line of play, and what each seat holds."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import comb

from truc_agents.analysis.position import heard_from
from truc_agents.analysis.replaying import Moves
from truc_agents.policies.envit_habits import count_strength
from truc_agents.policies.scripted import WEAK
from truc_agents.policies.strength import strength
from truc_agents.solver.public import opening
from truc_agents.web.moves import described
from truc_agents.web.words import card_words, picture_of
from truc_env.agents.policy import Policy, ask
from truc_env.engine import arrays, envit
from truc_env.engine.legality import LEGAL, REASONS
from truc_env.engine.moves import advance, sees_partner
from truc_env.engine.state import ANSWER_ENVIT, MAX_MOVES, TABLE, Array, Table, ruleset
from truc_env.engine.unseen import fitting_counts
from truc_env.errors import TrucError, check_choice
from truc_env.rules import Rules
from truc_env.rules.actions import CALLS, actions_of, card_move, side_moves
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, NONE, RAISE
from truc_env.rules.kinds import cards_only, kind_count, kind_names, kind_powers
from truc_env.tables.tables import check_score
from truc_env.views import Views
from truc_env.views.counts import count_odds, counts_of

_PARTNERS = 8  # random hands of its partners for each hand, where a seat sees them
_STRENGTH_SAMPLES = 32
_USUAL_COUNT = 27  # that the leader says, until another is chosen
_NEVER = 0.01  # below this, a move is taken for the noise of a network or a solver
_NOTABLE = 0.05  # a weak hand that raises this often is marked as a bluff


class Line:
    """The public table before each move and after the last. Seat 0 leads. A card is named by its
    kind, also when it is face down. The line stops at a move that cannot be made, as after a
    change of the score, and `cut` then says why."""

    def __init__(
        self,
        rules: Rules,
        score: Sequence[int],
        turned: str | None,
        moves: Sequence[str],
        said: Sequence[str],
    ) -> None:
        if rules.signals:
            raise TrucError("lines of play are explored without gestures.")
        if len(moves) > MAX_MOVES:
            raise TrucError("no hand has so many moves.")
        self.rules, table = rules, opening(rules, check_score(rules, score))[:1]
        if rules.trumps == "turned":
            table["turned"] = rules.ranks.index(check_choice("turned rank", turned, rules.ranks))
        if rules.envits:
            usual = min(np.flatnonzero(count_odds(rules)), key=lambda n: abs(n - _USUAL_COUNT))
            table["heard"] = heard_from(rules, list(said) or [str(usual)])
        self.turned = int(table["turned"][0])
        cards = kind_names(rules, self.turned)
        laid = [
            card_move(card, down) for down in (False, True)[: 1 + rules.face_down] for card in cards
        ]
        self.moves, states, self.actions = [*CALLS, *laid, *side_moves(rules)], [table.copy()], []
        self.cut = None
        for move in moves:
            known = move in self.moves
            if reason := self.refusal(table, self.moves.index(move)) if known else "it is unknown":
                self.cut = f"The line stops before “{move}”, since {reason}."
                break
            self.actions.append(self.moves.index(move))
            advance(ruleset(rules)[0], table[0], self.actions[-1])
            states.append(table.copy())
        self.states = np.concatenate(states)
        self.said = said_at(rules, table[0])
        if self.said and self.said[: len(said)] != list(said):
            raise TrucError("after the leader's count, a seat says a better one, or good.")

    def left(self, table: Array) -> Array:
        """The copies of each kind that have not been played."""
        kinds, played = kind_count(self.rules), table["played"][table["played"] != NONE]
        copies = ruleset(self.rules)["copies"][0, max(self.turned, 0), :kinds]
        return copies - np.bincount(played, minlength=kinds)

    def refusal(self, table: Array, action: int) -> str | None:
        held = self.left(table)[(action - FIRST_CARD) % kind_count(self.rules)] > 0
        reason = arrays.move_refusal(ruleset(self.rules), table, action, bool(held))
        return None if reason == LEGAL else REASONS[reason]

    def played(self, seat: int) -> list[int]:
        return [kind for kind in self.states["played"][-1, :, seat].tolist() if kind != NONE]

    def move(self, step: int, action: int) -> dict[str, Any]:
        state = self.states[step]
        return described(self.rules, state, self.moves[action]) | {"seat": int(state["seat"])}

    def trail(self) -> list[dict[str, Any]]:
        return [self.move(step, action) for step, action in enumerate(self.actions)]

    def would_say(self, turn: int, count: int) -> bool:
        """Whether the seat that speaks at this turn would declare such a count."""
        table = self.states[[-1]][0]
        table["heard"][speaker := table["speakers"][turn]] = count
        envit.declare(ruleset(self.rules)[0], table)
        return bool(table["said"][speaker] == count)


def said_at(rules: Rules, table: Table) -> list[str]:
    """The declarations of the envit, in order."""
    speakers = table["speakers"][table["speakers"] != NONE] if rules.envits else []
    return [
        "good" if table["said"][seat] == NONE else str(table["said"][seat]) for seat in speakers
    ]


class Range:
    """Every hand that a seat may still hold. `prior` counts the deals of each, and `reach` is the
    agent's chance of making that seat's moves and declaration with it."""

    def __init__(self, line: Line, seat: int, policy: Policy) -> None:
        self._line, self._seat, rules = line, seat, line.rules
        left, played = line.left(line.states[-1]), line.played(seat)
        every = itertools.combinations_with_replacement(np.flatnonzero(left), HAND - len(played))
        hands = np.array(list(every), np.int64, ndmin=2)
        own, numbers = (
            np.bincount(played, minlength=len(left)),
            (hands[..., None] == np.arange(len(left))).sum(axis=1),
        )
        prior = comb(left + own, numbers + own).prod(axis=1)
        self.hands, self.prior = hands[prior > 0], prior[prior > 0]
        self.dealt = np.hstack(
            [np.tile(np.array(played, np.int64), (len(self.hands), 1)), self.hands]
        )
        self.fits = np.ones(len(self.hands), np.bool_)  # what the seat declared
        if line.said:
            view, scratch = self.views(-1).records[0], np.zeros(1, TABLE)[0]
            fitting = fitting_counts(ruleset(rules)[0], view, 0, scratch)
            self.fits = fitting >> counts_of(rules, self.dealt) & 1 == 1
        if not self.fits.any():
            raise TrucError("with the cards that were played, no hand has the count that was said.")
        self.reach = self.fits.astype(float)
        for step, action in enumerate(line.actions):
            if line.states["seat"][step] == seat:
                chances = self.chances(policy, step)[:, action]
                self.reach *= np.where(chances < _NEVER, 0, chances)

    def views(self, step: int, rng: np.random.Generator | None = None) -> Views:
        """With `rng`, its partners get random cards."""
        line, count = self._line, len(self.hands)
        states = line.states[[step]].repeat(count)
        states["seat"], dealt = self._seat, {self._seat: self.dealt}
        if rng is not None:
            stock = np.repeat(np.arange(kind_count(line.rules)), line.left(line.states[-1]))
            order = rng.random((count, len(stock)))
            for kinds in self.hands.T:  # its own cards go last
                order[
                    np.arange(count), ((stock == kinds[:, None]) & (order < 1)).argmax(axis=1)
                ] = 1
            drawn = iter(stock[order.argsort(axis=1)].T)
            for seat in set(range(self._seat & 1, line.rules.players, 2)) - {self._seat}:
                known = [np.full(count, kind) for kind in line.played(seat)]
                dealt[seat] = np.column_stack([*known, *itertools.islice(drawn, HAND - len(known))])
        for seat, cards in dealt.items():
            gone = int((line.states["played"][step, :, seat] != NONE).sum())
            states["held"][:, seat, : HAND - gone] = np.sort(cards[:, gone:], axis=1)
        return Moves(np.zeros(count), states, np.zeros(count)).views(line.rules)

    def samples(self, step: int) -> list[Views]:
        line, rng = self._line, np.random.default_rng(0)
        if sees_partner(ruleset(line.rules)[0], line.states[0], self._seat & 1):
            return [self.views(step, rng) for _ in range(_PARTNERS)]
        return [self.views(step)]

    def chances(self, policy: Policy, step: int) -> Array:
        return np.mean([ask(policy, views) for views in self.samples(step)], axis=0)

    def may_make(self, action: int) -> bool:
        """A card must be in some hand that fits."""
        line = self._line
        held = self.hands[self.fits] == (action - FIRST_CARD) % kind_count(line.rules)
        is_card = action in actions_of(line.rules).cards
        return not line.refusal(line.states[-1:], action) and (not is_card or bool(held.any()))

    def mean(self, values: Array) -> float | None:
        """Over the hands that get here, if any does."""
        weights = self.prior * self.reach
        return float(weights @ values / weights.sum()) if weights.any() else None

    def summary(self) -> dict[str, Any]:
        powers = kind_powers(self._line.rules)
        held = np.array(powers)[self.hands]
        holds = [self.mean((held == power).any(axis=1)) for power in range(powers[-1] + 1)]
        return {"holds": holds, "reach": float(self.prior @ self.reach / self.prior.sum())}


def explore(line: Line, policy: Policy) -> dict[str, Any]:
    rules, now = line.rules, line.states[-1]
    ranges = [Range(line, seat, policy) for seat in range(rules.players)]
    powers = [
        {"label": name, "words": card_words(rules, name), "card": picture_of(rules, name)}
        for name in kind_names(cards_only(rules), line.turned)
    ]
    found: dict[str, Any] = {"powers": powers, "trail": line.trail(), "cut": line.cut, "seat": None}
    found |= {"ranges": [each.summary() for each in ranges], "stake": rules.stakes[now["level"]]}
    found["declared"] = [_declaration(line, turn, ranges) for turn in range(len(line.said))]
    if now["seat"] == NONE:
        return found
    own = ranges[now["seat"]]
    chances, views = own.chances(policy, -1), own.samples(-1)[0]
    moves = [
        line.move(-1, action) | {"share": own.mean(chances[:, action])}
        for action in filter(own.may_make, range(len(line.moves)))
    ]
    mixes = _mixes(rules, own.hands, chances)
    weak = strength(views, _STRENGTH_SAMPLES) < WEAK
    bluffs = weak * chances[:, RAISE]
    found |= {"seat": int(now["seat"]), "moves": moves, "counts": []}
    found["cells"] = _cells(np.array(kind_powers(rules))[own.hands], own, mixes, bluffs)
    if views.may_envit.any() or now["asked"] == ANSWER_ENVIT:
        bluffs = (count_strength(rules, views.count) < WEAK) * mixes["envit"]
        found["counts"] = _cells(views.count[:, None], own, mixes, bluffs)
    return found


def _declaration(line: Line, turn: int, ranges: list[Range]) -> dict[str, Any]:
    """What a seat said, and all that it could have said with the cards that it has played."""
    seat = int(line.states["speakers"][-1, turn])
    counts = np.unique(counts_of(line.rules, ranges[seat].dealt)).tolist()
    options = dict.fromkeys(str(n) if line.would_say(turn, n) else "good" for n in counts)
    return {"seat": seat, "said": line.said[turn], "options": list(options)}


def _mixes(rules: Rules, hands: Array, chances: Array) -> dict[str, Array]:
    """Each hand's chances by what is done, with a card by its place."""
    mixes = {
        name: chances[:, n] for name, n in (("fold", FOLD), ("accept", ACCEPT), ("raise", RAISE))
    }
    mixes["envit"] = chances[:, actions_of(rules).envit].sum(axis=1)
    cards = chances[:, actions_of(rules).cards].reshape(len(hands), -1, kind_count(rules))
    mixes["down"], rows = cards[:, 1:].sum(axis=(1, 2)), np.arange(len(hands))
    places = ("low", "middle", "high")[:: HAND - hands.shape[1] + 1] if hands.shape[1] else ()
    for place, name in enumerate(places):
        repeats = hands[:, place] == hands[:, place - 1] if place else False
        mixes[name] = cards[rows, 0, hands[:, place]] * ~np.asarray(repeats)
    return mixes


def _cells(keys: Array, own: Range, mixes: dict[str, Array], bluffs: Array) -> list[dict[str, Any]]:
    """The hands with one key are a cell. One that never gets here has no mix."""
    cells, places = np.unique(keys, axis=0, return_inverse=True)
    places, weights = places.ravel(), own.prior * own.reach
    totals = np.bincount(places, weights)

    def mean(values: Array) -> Array:
        return np.bincount(places, weights * values) / np.where(totals, totals, 1)

    reach, bluffing = totals / np.bincount(places, own.prior), mean(bluffs)
    means = {name: mean(chances) for name, chances in mixes.items()}
    return [
        {
            "key": key,
            "reach": float(reach[n]),
            "mix": {name: round(float(v[n]), 3) for name, v in means.items() if v[n] >= 0.005},
            "bluff": bool(bluffing[n] >= _NOTABLE),
        }
        for n, key in enumerate(cells.tolist())
    ]
