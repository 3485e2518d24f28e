"""A review of a file of records: what the decisions lost, and what was luck."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from truc_agents.analysis.aivat import deal_luck
from truc_agents.analysis.decisions import Decision, decision
from truc_agents.analysis.intervals import COHORTS, Estimate, Interval, Skewed
from truc_agents.analysis.judges import Judge, default_judge, judging
from truc_agents.analysis.losses import KINDS, NO_MISTAKE, kinds_in, losses_in
from truc_agents.analysis.record_file import Line, RecordFile
from truc_agents.policies.loading import Agent, Models, agent_name, load, policy_of
from truc_agents.solver.scores import LEADS
from truc_agents.work.results import Result
from truc_agents.work.wording import counted
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice, check_int
from truc_env.render.replies import Replies, replies_in
from truc_env.rules import Rules, RulesLike
from truc_env.system.files import PathLike

_WORST = 10
SAMPLES = 1024
# Hands judged at a time. An exact judge walks a score's tree once for all of them.
_CHUNK = {True: 10_000, False: 200}
_BUCKETS = 2**16  # the groups are pooled into so many, so that memory stays flat


@dataclass(frozen=True)
class Review(Result):
    """What `review` gives.

    Figures are per hand: points in single hands, and the chance of winning in matches.

    `loss_per_hand` is that of the `seat`, or of the `side`, or else the mean of the two sides.
    `seats` has each seat's own, with its count of decisions. The `result` is that side's, or else
    side 0's. `luck` is what the deals gave it, and `skill` is the rest, which the play made.
    `kinds` has each kind of mistake's count and loss a hand, and `mistakes` the worst. `off_path`
    counts the decisions after the other side left the equilibrium. Intervals rest on `groups`
    groups of hands, and allow for the cohorts that an agent with a memory played them in.
    """

    decisions: int
    hands: int
    loss_per_hand: float
    interval: Interval
    exact: bool
    mistakes: list[Decision]
    kinds: dict[str, tuple[int, float]]
    result: Estimate
    skill: Estimate
    luck: Estimate
    off_path: int
    side: str | None
    seat: int | None
    seats: dict[int, Estimate]
    groups: int
    judge: str
    episode: str
    rules: Rules
    replies: dict[str, Replies] = field(default_factory=dict)


def review(
    path: PathLike,
    rules: RulesLike | None = None,
    *,
    side: int | str | None = None,
    seat: int | None = None,
    judge: Agent | None = None,
    episode: str | None = None,
    seed: int = 0,
    each: Callable[[Decision], None] | None = None,
    progress: Callable[[float, str], None] | None = None,
    model: Models = None,
    **options: Any,
) -> Review:
    """Judge recorded hands, in flat memory. `each` is called with every decision, in order.

    `side` is 0 or 1, or "a" or "b" for an agent of the duel that made the file, and `seat` keeps
    one seat instead. The `judge` is as in `ask`. `rules` and `episode` pick one game of several.
    """
    seed, report = check_int("seed", seed, 0), progress or (lambda done, text: None)
    chosen = None if side is None else check_choice("side", str(side), ("0", "1", "a", "b"))
    if side is not None and seat is not None:
        raise TrucError("a seat already has its side. Give only one of the two.")
    file = RecordFile(path, rules, episode, options)
    rules, episode = file.rules, file.known_episode()
    if seat is not None:
        seat = check_int("seat", seat, 0, rules.players - 1)
        chosen = str(seat & 1)
    judge = default_judge(rules, episode) if judge is None else judge
    policy = policy_of(load(judge, rules, model=model, episode=episode), agent_name(judge))
    with judging(policy, rules, episode, seed, SAMPLES) as judged:
        tally, lines = _Tally(judged, chosen, seat, each), iter(file)
        while chunk := list(itertools.islice(lines, _CHUNK[judged.exact])):
            sides = [side_in(line.record, chosen, f"{path}: line {line.number}") for line in chunk]
            tally.add(chunk, np.array(sides))
            report(tally.hands / file.hands, f"{tally.hands:,} hands")
    return tally.result(agent_name(judge))


def side_in(record: dict[str, Any], side: str | None, where: str) -> int:
    if side not in ("a", "b"):
        return int(side or 0)
    if "side_of_a" not in record:
        raise TrucError(f"{where} is not from `truc eval`, so it has no side {side}. Use 0 or 1.")
    return check_int(f"{where}: side_of_a", record["side_of_a"], 0, 1) ^ (side == "b")


def _bucket(line: Line) -> int:
    """Its remainder by COHORTS is the line's cohort, so that no bucket mixes two."""
    return (line.group if line.cohort is None else line.group * COHORTS + line.cohort) % _BUCKETS


class _Tally:
    def __init__(
        self,
        judge: Judge,
        side: str | None,
        seat: int | None,
        each: Callable[[Decision], None] | None,
    ) -> None:
        self._judge, self._side, self._seat, self._each = judge, side, seat, each
        players = judge.rules.players
        of_side = range(players) if side is None else range(side in "1b", players, 2)
        self._seats = list(of_side) if seat is None else [seat]
        self._sums = np.zeros((3 + players, _BUCKETS))  # hands, result, luck and each seat's loss
        self._decisions = np.zeros(players, np.int64)
        self._kinds, self._worst = np.zeros((2, len(KINDS))), list[Decision]()
        self.hands = self._off_path = 0
        self._replies, self._in_cohorts = Replies(), False

    def add(self, lines: list[Line], sides: Array) -> None:
        judge, hands = self._judge, np.concatenate([line.game._tables.state for line in lines])
        found, buckets = losses_in(judge, hands), np.array([_bucket(line) for line in lines])
        self._in_cohorts |= any(line.cohort is not None for line in lines)
        hand, loss = found.moves.hand, found.loss
        # A duel swaps its agents' seats. They are numbered as in the matches where a is side 0.
        swapped = sides ^ (self._side in ("1", "b"))
        seats = found.moves.states["seat"] ^ swapped[hand]
        result = judge.paid(hands, sides) - judge.standing(hands, sides)
        figures = np.stack([np.ones(len(lines)), result, deal_luck(judge, hands, sides)])
        np.add.at(self._sums[:3].T, buckets, figures.T)
        np.add.at(self._sums[3:], (seats, buckets[hand]), loss)
        self.hands += len(lines)
        for line, swap in zip(lines, swapped.tolist(), strict=True):
            for move, said in replies_in(line.record).items():
                if line.record["moves"][move][0] ^ swap in self._seats:
                    self._replies = self._replies.plus(said)

        def told(row: int) -> Decision:
            line = lines[hand[row]]
            return decision(found, row, line.number, line.text, judge.exact, judge.episode)

        rows = np.flatnonzero(np.isin(seats, self._seats))
        np.add.at(self._decisions, seats[rows], 1)
        self._off_path += int(found.off_path[rows].sum())
        wrong = rows[found.kind[rows] != NO_MISTAKE]
        self._kinds += [np.bincount(found.kind[wrong], w, len(KINDS)) for w in (None, loss[wrong])]
        worst = map(told, wrong[np.argsort(-loss[wrong], kind="stable")[:_WORST]].tolist())
        self._worst = sorted([*self._worst, *worst], key=lambda each: -each.loss)[:_WORST]
        if self._each is not None:
            for row in rows.tolist():
                self._each(told(row))

    def result(self, name: str) -> Review:
        judge, sides = self._judge, 2 if self._side is None else 1
        buckets = np.flatnonzero(self._sums[0])
        hands, result, luck, *losses = self._sums[:, buckets]
        cohorts = buckets % COHORTS if self._in_cohorts else None
        most, unseen = float(np.ptp(judge.payoffs)), judge.stakes[LEADS, 0, 0]
        least_loss = 0 if judge.exact else -most

        def mean(sums: Array, least: float = -most, count: int = self.hands) -> Estimate:
            ratio = Skewed().add(sums, hands, cohorts)
            return Estimate(ratio.value, ratio.around(unseen, least, most), count)

        loss = mean(np.sum([losses[seat] for seat in self._seats], axis=0) / sides, least_loss)
        kinds = zip(KINDS, *self._kinds.tolist(), strict=True)
        return Review(
            decisions=int(self._decisions.sum()),
            hands=self.hands,
            loss_per_hand=loss.value,
            interval=loss.interval,
            exact=judge.exact,
            mistakes=self._worst,
            kinds={
                kind: (int(count), lost / sides / self.hands)
                for kind, count, lost in kinds
                if kind in kinds_in(judge.rules)
            },
            result=mean(result),
            skill=mean(result - luck),
            luck=mean(luck),
            off_path=self._off_path,
            side=self._side,
            seat=self._seat,
            seats={s: mean(losses[s], least_loss, int(self._decisions[s])) for s in self._seats},
            groups=len(hands),
            judge=name,
            episode=judge.episode,
            rules=judge.rules,
            replies=counted(self._replies),
        )
