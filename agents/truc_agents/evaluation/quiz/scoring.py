"""The quiz: what an agent's answers lose, and how far its bluffs and calls are from balanced."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.intervals import FEWEST_GROUPS, Interval, Ratio, Skewed, margin, resamples
from truc_agents.evaluation.quiz.asking import Answered, answers_of
from truc_agents.evaluation.quiz.positions import BLUFF, CALL, KINDS, VALUE
from truc_agents.evaluation.quiz.rows import QUIZ_RULES, QUIZ_SIZE, QUIZ_VERSION, Row, quiz_rows
from truc_agents.evaluation.saving import Answers
from truc_agents.policies.loading import Agent, Models, agent_name, load
from truc_agents.work.folders import work_folder
from truc_agents.work.results import Result
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int
from truc_env.render.replies import MOST_DEFAULTED, Replies
from truc_env.rules.constants import FOLD, HAND, RAISE
from truc_env.system.files import PathLike, user_path
from truc_env.views import Views

_MOST_LOST = 2 * QUIZ_RULES.stakes[-1]


@dataclass(frozen=True)
class Rate:
    """How often the agent makes a move, and how often the equilibrium does in the same places."""

    rate: float
    interval: Interval
    equilibrium: float


@dataclass(frozen=True)
class Part:
    """Some positions. `loss` is in points a decision, and `interval` is its own.

    `invalid` is the share of replies that named no legal move. `bets` is how often it raises, or
    when it faces a raise, how often it does not fold.
    """

    positions: int
    loss: float
    interval: Interval
    invalid: float
    invalid_interval: Interval
    bets: Rate


@dataclass(frozen=True)
class Quiz(Part, Result):
    """What `quiz` gives. `score` is `loss` plus `imbalance`, and lower is better."""

    agent: str
    version: int
    score: float
    score_interval: Interval
    imbalance: float
    bluffs: Rate | None
    calls: Rate | None
    kinds: dict[str, Part]
    replies: Replies


def quiz(
    agent: Agent,
    count: int = QUIZ_SIZE,
    *,
    out: PathLike | None = None,
    seed: int = 0,
    model: Models = None,
    progress: Callable[[float, str], None] | None = None,
) -> Quiz:
    """Ask an agent the first `count` of the quiz's fixed positions, in single hands of `catalan`.

    With `out` its answers are kept in that folder, and the same call goes on after a kill. `seed`
    seeds a language model's replies.

    >>> quiz("honest", 100).score < quiz("random", 100).score
    True
    """
    count, seed = check_int("count", count, 1, QUIZ_SIZE), check_int("seed", seed, 0)
    loaded, (rows, views) = load(agent, QUIZ_RULES, model=model, episode="hand"), quiz_rows()
    tell, notes = progress or (lambda done, text: None), None
    with ExitStack() as stack:
        if out is not None:
            basis = {"rules": QUIZ_RULES, "version": QUIZ_VERSION, "seed": seed, "agent": loaded}
            notes = Answers(stack.enter_context(work_folder(user_path(out), "quiz", basis)).path, 0)
        answered = answers_of(loaded, views[:count], notes, seed, lambda done: tell(done, ""))
    if (cut := answered.cut_off.sum()) > MOST_DEFAULTED * count:
        raise TrucError(
            f"the token limit cut off {cut:,} of {count:,} replies before they named a move. That "
            f"is over {MOST_DEFAULTED:.0%}, so no figure is given. Raise it with ,tokens=N."
        )
    return _marked(agent_name(agent), rows[:count], views[:count], answered)


def _marked(name: str, rows: list[Row], views: Views, answered: Answered) -> Quiz:
    """An invalid reply counts as the worst move. One that was cut off does not count at all."""
    values, solution = (_by_action(rows, views, column) for column in ("values", "probabilities"))
    lost = np.nanmax(values, axis=1, keepdims=True) - values
    table, invalid = answered.table.copy(), answered.table.sum(axis=1) == 0
    table[invalid, np.nanargmax(lost[invalid], axis=1)] = 1
    losses = np.nansum(table * lost, axis=1)
    kinds, weights = (np.array([row[column] for row in rows]) for column in ("kind", "weight"))
    bets, usual = (np.where(kinds == CALL, 1 - t[:, FOLD], t[:, RAISE]) for t in (table, solution))
    usual, counted = np.nan_to_num(usual), ~answered.cut_off

    def part(among: Array) -> Part:
        own = weights[among]
        loss = Skewed().add(own * losses[among], own)
        bet, theirs = (Ratio().add(own * each[among], own) for each in (bets, usual))
        wrong = Ratio().add(invalid[among] * 1.0, np.ones(len(own)))
        rate = Rate(bet.value, bet.interval(), theirs.value)
        figures = (
            loss.value,
            loss.around(QUIZ_RULES.stakes[0], 0, _MOST_LOST),
            wrong.value,
            wrong.interval(),
        )
        return Part(len(own), *figures, rate)

    parts = {kind: part(own) for kind in KINDS if (own := counted & (kinds == kind)).any()}
    # Too many bluffs in one trick do not make up for too few in another.
    cells = [
        (kinds == kind) & (views.trick == n) for kind in (BLUFF, CALL, VALUE) for n in range(HAND)
    ]
    gaps = np.column_stack(cells) * (bets - usual)[:, None]

    def scores(shares: Array) -> Array:
        """By each row of weights for the positions."""
        return (shares @ losses + abs(shares @ gaps).sum(axis=1)) / shares.sum(axis=1)

    whole, score = part(counted), float(scores((weights * counted)[None])[0])
    half = math.inf
    if whole.positions >= FEWEST_GROUPS:
        half = margin(scores(resamples(len(rows), 0) * weights * counted), whole.positions)
    return Quiz(
        **vars(whole),
        agent=name,
        version=QUIZ_VERSION,
        score=score,
        score_interval=(max(score - half, 0), min(score + half, _MOST_LOST + 1)),
        imbalance=max(score - whole.loss, 0),
        bluffs=parts[BLUFF].bets if BLUFF in parts else None,
        calls=parts[CALL].bets if CALL in parts else None,
        kinds=parts,
        replies=answered.replies,
    )


def _by_action(rows: list[Row], views: Views, column: str) -> Array:
    """A row lists its moves in the order of their actions."""
    table = np.full(views.mask.shape, np.nan)
    table[views.mask == 1] = np.concatenate([row[column] for row in rows])
    return table
