"""Positions from the play of varied agents, with the exact value of each move."""

from collections.abc import Iterator, Sequence

import numpy as np

from truc_agents.analysis.judges import judging
from truc_agents.analysis.particles import distinct
from truc_agents.analysis.replaying import moves_in
from truc_agents.evaluation.quiz.rows import QUIZ_RULES, Row, quiz_rows, rows_of
from truc_agents.policies.equilibrium import Equilibrium
from truc_agents.policies.scripted import SCRIPTED, WEAK
from truc_agents.policies.slots import slot_actions
from truc_agents.policies.strength import strength
from truc_env.agents.lineup import Lineup
from truc_env.agents.player import Seated
from truc_env.agents.policy import Policy, ask
from truc_env.engine import match
from truc_env.engine.state import ON_TURN, Array
from truc_env.errors import TrucError, check_int
from truc_env.rules import Rules
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import RAISE
from truc_env.tables.tables import Tables, check_episode, check_score
from truc_env.views import Views

BLUFF, CALL, VALUE, CARD, BRINK = KINDS = (
    "chance to bluff",
    "facing a possible bluff",
    "value raise",
    "which card",
    "brink",
)
MAX_POSITIONS = 100_000
_BLOCK = 20_000  # hands played at a time
_HANDS_A_POSITION = 4


def positions(
    rules: Rules,
    episode: str,
    count: int,
    seed: int,
    score: Sequence[int] | None = None,
    with_quiz: bool = False,
) -> Iterator[Row]:
    """The kinds come in turn. In matches every score is as likely, unless one is given.

    The quiz's own positions are left out, so that a model that trains on these can still take it.
    """
    count, episode = check_int("count", count, 1, MAX_POSITIONS), check_episode(episode)
    if score is not None and episode == "hand":
        raise TrucError("a single hand is played at 0-0. For another score, use the episode match.")
    start = None if score is None else check_score(rules, score)
    solution = Equilibrium(rules, episode, start)
    rng = np.random.default_rng(check_int("seed", seed, 0))
    scores = np.argwhere(np.ones((rules.target, rules.target)))
    scores = scores[:1] if episode == "hand" else scores if start is None else np.array([start])
    blocks = range(0, count * _HANDS_A_POSITION, _BLOCK)
    met = np.concatenate([_decisions(solution, rules, scores, rng).records for _ in blocks])
    firsts, stream = distinct(met)
    views = Views(rules, met)[firsts]
    with judging(solution, rules, episode, 0, 0) as judge:
        found, off_path = judge.values(views)
    usable = ~off_path  # there the other side's cards, and so the values, are a guess
    if (rules, episode) == (QUIZ_RULES, "hand") and not with_quiz:
        usable &= ~np.isin(_keys(views), _keys(quiz_rows()[1]))
    kinds = kinds_of(views, episode)
    chosen, weights = _balanced(rng.permutation(stream[usable[stream]]), kinds, count, rng)
    views = views[chosen]
    return rows_of(
        views, episode, ask(solution, views), found.values[chosen], kinds[chosen], weights
    )


def kinds_of(views: Views, episode: str) -> Array:
    strong, raises = strength(views), views.mask[:, RAISE] == 1
    one_card = views.mask[:, actions_of(views.rules).cards].sum(axis=1) == 1
    tests = {
        BRINK: (views.score.max(axis=1) + views.rules.stakes[0] >= views.rules.target)
        & (episode == "match"),
        CALL: views.asked != ON_TURN,
        BLUFF: raises & (strong < WEAK),
        VALUE: raises & ((strong > 1 - WEAK) | one_card),
    }
    return np.select(list(tests.values()), list(tests), CARD)


def _keys(views: Views) -> Array:
    return np.array([row.tobytes().hex() for row in np.packbits(views.compact_observation, axis=1)])


def _decisions(solution: Policy, rules: Rules, scores: Array, rng: np.random.Generator) -> Views:
    """Those with a real choice, in hands where each seat is the solution or a scripted agent."""
    agents = [*SCRIPTED.values(), solution]
    places = rng.integers(2 * len(SCRIPTED), size=(_BLOCK, rules.players)).clip(max=len(SCRIPTED))
    lineup = Lineup([Seated(agent) for agent in agents], places)
    tables = Tables(rules, rng.integers(2**64, size=_BLOCK, dtype=np.uint64), match.ONE_HAND)
    tables.state["dealer"], tables.state["score"] = rules.players - 1, rng.choice(scores, _BLOCK)
    tables.redeal(tables.all)
    tables.run(tables.all, lambda rows: lineup.moves(tables, rows, rng.random(len(rows))))
    views = moves_in(rules, tables.state).views(rules)
    return views[slot_actions(views)[1]]


def _balanced(
    stream: Array, kinds: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """From a random stream of positions' numbers: the first distinct ones of each kind, in turn.

    Their weights, whose mean is 1, restore how often each comes up. A game with too few positions
    has them repeated.
    """
    streams = [own for kind in KINDS if len(own := stream[kinds[stream] == kind])]
    if not streams:
        raise TrucError("no seat ever has a choice under these rules.")
    firsts = [np.sort(np.unique(own, return_index=True)[1]) for own in streams]
    turns = sorted((n, kind) for kind, each in enumerate(firsts) for n in range(len(each)))[:count]
    sizes = np.bincount([kind for _, kind in turns], minlength=len(streams))
    picked, shares = [], np.zeros(len(kinds))
    for own, first, size in zip(streams, firsts, sizes, strict=True):
        drawn = own[: first[size]] if size < len(first) else own
        np.add.at(shares, drawn, len(own) / max(len(drawn), 1))
        picked.append(rng.permutation(own[first[:size]]))
    chosen = np.resize([picked[kind][n] for n, kind in turns], count)
    weights = shares[chosen] / np.bincount(chosen)[chosen]
    return chosen, weights / weights.mean()
