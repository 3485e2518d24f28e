"""A review of a file of records: what the decisions lost, and what was luck."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from truc_agents.analysis.decisions import Decision, decision
from truc_agents.analysis.intervals import Estimate, Skewed
from truc_agents.analysis.judges import Judge, default_judge, judging
from truc_agents.analysis.losses import KINDS, NO_MISTAKE, kinds_in, losses_in
from truc_agents.analysis.replaying import of_one_game
from truc_agents.policies.loading import Agent, Models, agent_name, load_all
from truc_agents.solver.scores import LEADS
from truc_agents.wording import counted
from truc_env import records
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice, check_int
from truc_env.files import PathLike, user_path
from truc_env.render.replies import Replies, replies_in
from truc_env.rules import Rules, RulesLike
from truc_env.tables.tables import check_episode

_WORST = 10
SAMPLES = 1024
# Hands judged at a time. An exact judge walks a score's tree once for all of them.
_CHUNK = {True: 10_000, False: 200}


@dataclass(frozen=True)
class Review:
    """Figures are per hand: points in single hands, and the chance of winning in matches.

    With no `side` all decisions count, `loss_per_hand` is the mean of the two sides, and `result`,
    `skill` and `luck` are side 0's. `skill` is the other side's loss less this side's, and `luck`
    is the rest of the `result`. `kinds` has each kind of mistake's count and loss a hand, and
    `mistakes` the worst. `off_path` counts the decisions after the other side left the equilibrium.
    """

    decisions: int
    hands: int
    loss_per_hand: float
    interval: tuple[float, float]
    exact: bool
    mistakes: list[Decision]
    kinds: dict[str, tuple[int, float]]
    result: Estimate
    skill: Estimate
    luck: Estimate
    off_path: int
    side: str | None
    judge: str
    episode: str
    rules: Rules
    replies: dict[str, Replies] = field(default_factory=dict)


class _Line(NamedTuple):
    number: int
    text: str
    table: Array
    side: int
    pair: int | None  # of duplicate matches


def review(
    path: PathLike,
    rules: RulesLike | None = None,
    *,
    side: int | str | None = None,
    judge: Agent | None = None,
    episode: str = "match",
    seed: int = 0,
    each: Callable[[Decision], None] | None = None,
    progress: Callable[[float, str], None] | None = None,
    model: Models = None,
    **options: Any,
) -> Review:
    """Judge recorded hands, in flat memory. `each` is called with every decision, in order.

    `side` is 0 or 1, or "a" or "b" for an agent of the duel that made the file. The `judge` is as
    in `ask`. `rules` picks one game of several.
    """
    episode, seed = check_episode(episode), check_int("seed", seed, 0)
    chosen = None if side is None else check_choice("side", str(side), ("0", "1", "a", "b"))
    source = of_one_game(user_path(path), rules, options)
    first = next(source)
    rules, report = first[-1].rules, progress or (lambda done, text: None)
    judge = default_judge(rules, episode) if judge is None else judge
    (policy,), _ = load_all([judge], rules, model=model, episode=episode)
    total = sum(1 for _ in records.lines(path)) if user_path(path).is_file() else 0

    def lines() -> Iterator[_Line]:
        for number, text, record, game in itertools.chain([first], source):
            pair = record["match"] // 2 if type(record.get("match")) is int else None
            ours = side_in(record, chosen, f"{path}: line {number}")
            for move, said in replies_in(record).items():
                if chosen is None or record["moves"][move][0] % 2 == ours:
                    tally.replies = tally.replies.plus(said)
            yield _Line(number, text, game._tables.state, ours, pair)

    with judging(policy, rules, episode, seed, SAMPLES) as judged:
        tally = _Tally(judged, chosen, each)
        for chunk, groups in _chunks(lines(), _CHUNK[judged.exact]):
            tally.add(chunk, groups)
            report(tally.loss.y / max(total, tally.loss.y), f"{tally.loss.y:,.0f} hands")
    return tally.result(agent_name(judge))


def side_in(record: dict[str, Any], side: str | None, where: str) -> int:
    if side not in ("a", "b"):
        return int(side or 0)
    if "side_of_a" not in record:
        raise TrucError(f"{where} is not from `truc eval`, so it has no side {side}. Use 0 or 1.")
    return check_int(f"{where}: side_of_a", record["side_of_a"], 0, 1) ^ (side == "b")


def _chunks(lines: Iterator[_Line], size: int) -> Iterator[tuple[list[_Line], Array]]:
    """Some lines at a time, each with the number of its independent group: its pair of duplicate
    matches, or else itself. A chunk ends between groups, unless one is longer than any match."""
    chunk: list[_Line] = []
    starts: list[bool] = []
    for line in lines:
        new = not chunk or line.pair is None or line.pair != chunk[-1].pair
        if len(chunk) >= (size if new else size + 2 * Rules.max_hands):
            yield chunk, np.cumsum(starts) - 1
            chunk, starts, new = [], [], True
        chunk.append(line)
        starts.append(new)
    yield chunk, np.cumsum(starts) - 1


class _Tally:
    def __init__(self, judge: Judge, side: str | None, each: Callable[[Decision], None] | None):
        self._judge, self._side, self._each = judge, side, each
        self.loss, self._result, self._skill, self._luck = (Skewed() for _ in range(4))
        self._kinds, self._worst = np.zeros((2, len(KINDS))), list[Decision]()
        self._decisions = self._off_path = 0
        self.replies = Replies()

    def add(self, lines: list[_Line], groups: Array) -> None:
        judge, hands = self._judge, np.concatenate([line.table for line in lines])
        sides, found = np.array([line.side for line in lines]), losses_in(judge, hands)
        hand, loss = found.moves.hand, found.loss
        own = found.moves.states["seat"] & 1 == sides[hand]
        ours, theirs = (np.bincount(hand, loss * whose, len(hands)) for whose in (own, ~own))
        result = judge.paid(hands, sides) - judge.standing(hands, sides)
        for sums, values in (
            (self.loss, (ours + theirs) / 2 if self._side is None else ours),
            (self._result, result),
            (self._skill, theirs - ours),
            (self._luck, result - theirs + ours),
        ):
            sums.add(np.bincount(groups, values), np.bincount(groups))

        def told(row: int) -> Decision:
            line = lines[hand[row]]
            return decision(found, row, line.number, line.text, judge.exact, judge.episode)

        rows = np.flatnonzero(own | (self._side is None))
        self._decisions += len(rows)
        self._off_path += int(found.off_path[rows].sum())
        wrong = rows[found.kind[rows] != NO_MISTAKE]
        self._kinds += [np.bincount(found.kind[wrong], w, len(KINDS)) for w in (None, loss[wrong])]
        worst = map(told, wrong[np.argsort(-loss[wrong], kind="stable")[:_WORST]].tolist())
        self._worst = sorted([*self._worst, *worst], key=lambda each: -each.loss)[:_WORST]
        if self._each is not None:
            for row in rows.tolist():
                self._each(told(row))

    def result(self, name: str) -> Review:
        judge, hands = self._judge, int(self.loss.y)
        most, unseen = float(np.ptp(judge.payoffs)), judge.stakes[LEADS, 0, 0]
        shares = hands * (2 if self._side is None else 1)
        kinds = zip(KINDS, *self._kinds.tolist(), strict=True)
        result, skill, luck = (
            Estimate(sums.value, sums.around(unseen, -most, most), hands)
            for sums in (self._result, self._skill, self._luck)
        )
        return Review(
            self._decisions,
            hands,
            self.loss.value,
            self.loss.around(unseen, 0 if judge.exact else -most, most),
            judge.exact,
            self._worst,
            {
                kind: (int(count), lost / shares)
                for kind, count, lost in kinds
                if kind in kinds_in(judge.rules)
            },
            result,
            skill,
            luck,
            self._off_path,
            self._side,
            name,
            judge.episode,
            judge.rules,
            counted(self.replies),
        )
