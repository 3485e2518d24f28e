"""What each move is worth at one position, what an agent does there, and who holds what."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_agents.analysis.beliefs import beliefs
from truc_agents.analysis.intervals import Interval
from truc_agents.analysis.judges import default_judge, judging
from truc_agents.analysis.position import Position, Typed, position_of
from truc_agents.analysis.values import interval_of
from truc_agents.policies.equilibrium import EQUILIBRIUM, Equilibrium
from truc_agents.policies.loading import Agent, Models, agent_name, load, load_agents, policy_of
from truc_agents.policies.tabular import by_score
from truc_agents.solver.cfr import SLIP
from truc_agents.solver.size import SOLVING, obstacle
from truc_agents.solver.stored import tree_id, warn_of_stand_ins
from truc_agents.work.results import Result
from truc_env.agents import policy as policies
from truc_env.agents.policy import Policy
from truc_env.engine.unseen import cards_played
from truc_env.errors import check_int
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import call_names, card_move
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import cards_only, kind_count, kind_names, kind_powers
from truc_env.tables.tables import check_episode
from truc_env.views import Views
from truc_env.views.counts import counts_of

_SAMPLES = 32_768
_LIKELIEST = 5


@dataclass(frozen=True)
class Option:
    """A legal move. `probability` is the agent's. Only a sampled `value` has an `interval`."""

    move: str
    probability: float
    judge_probability: float
    value: float
    interval: Interval | None


@dataclass(frozen=True)
class Holding:
    """What another seat still holds, if it plays as the judge: the chance of at least one card of
    each kind, and the likeliest hands."""

    position: int
    cards: dict[str, float]
    hands: dict[str, float]
    count: float | None = None  # its mean, in a game with the envit


@dataclass(frozen=True)
class Answer(Result):
    """What `ask` gives. Each move has its `move`, `value`, `interval` and `probability`.

    `moves` are best first. Values are points in single hands, and the chance of winning in a
    match. `off_path` lists who has made moves that the equilibrium hardly does: "you", "opponent".
    After the opponent's, its cards are a guess, and the values are not `exact`.
    """

    moves: list[Option]
    exact: bool
    off_path: list[str]
    holdings: list[Holding]
    position: int
    agent: str
    judge: str
    episode: str
    rules: Rules
    stand_ins: list[str]


def ask(
    agent: Agent | None = None,
    rules: RulesLike | None = None,
    *,
    hand: Typed,
    moves: Typed = (),
    score: Sequence[int] = (0, 0),
    position: int | None = None,
    turned: str | None = None,
    partner: Typed | None = None,
    said: Typed | None = None,
    episode: str = "match",
    judge: Agent | None = None,
    seed: int = 0,
    model: Models = None,
    **options: Any,
) -> Answer:
    """Value the moves of the seat that is to move after `moves`, and holds `hand`.

    `score` is that seat's side's, then the other's. The `judge` is how the others are taken to
    play: by default `equilibrium`, or where that is out of reach the strongest built-in agent.

    >>> answer = ask("honest", "mini", hand="A,A,A", moves="raise", judge="honest", episode="hand")
    >>> answer.moves[0].move, answer.moves[0].value
    ('fold', -1.0)
    """
    episode, seed = check_episode(episode), check_int("seed", seed, 0)
    named = [each for each in (agent, judge) if each is not None]
    loaded, rules = load_agents(named, rules, model=model, episode=episode, **options)
    loaded = list(map(policy_of, loaded, map(agent_name, named)))
    at = position_of(rules, hand, moves, score, position, turned, partner, said)
    if judge is None:
        judge = _default_judge(rules, episode, at)
        loaded.append(load(judge, rules, episode=episode))
    solves = isinstance(judge, Equilibrium) and judge.solves(episode)
    name = EQUILIBRIUM if solves else agent_name(judge)
    stand_ins = warn_of_stand_ins(loaded, episode)
    views = at.own.views(rules)
    now, usual = views[-1:], policies.ask(loaded[-1], views)
    with judging(loaded[-1], rules, episode, seed, _SAMPLES) as judged:
        values, opponent_left = judged.values(now)
    chances = policies.ask(loaded[0], now)[0]
    found = [
        Option(
            move,
            float(chances[action]),
            float(usual[-1, action]),
            float(values.values[0, action]),
            None if judged.exact else interval_of(values.replicates[0, :, action]),
        )
        for action, move in _names(at, now).items()
    ]
    own = usual[np.arange(len(views) - 1), at.own.actions[:-1]]
    you_left = judged.exact and (own < SLIP).any()
    return Answer(
        sorted(found, key=lambda option: -option.value),
        judged.exact and not opponent_left[0],
        [who for who, left in (("you", you_left), ("opponent", opponent_left[0])) if left],
        _holdings(now, loaded[-1], at.seat, np.random.default_rng(seed)),
        at.seat,
        name if agent is None else agent_name(agent),
        name,
        episode,
        rules,
        stand_ins,
    )


def _default_judge(rules: Rules, episode: str, at: Position) -> Agent:
    """A hand on the brink has no raises, so it may be in reach where the whole match is not."""
    judge, ((start, _),) = default_judge(rules, episode), by_score(at.own.views(rules)[-1:])
    brink = episode == "match" and tree_id(rules, start) > 0
    if judge != EQUILIBRIUM and brink and not obstacle(rules, SOLVING, episode, start):
        return Equilibrium(rules, episode, start)
    return judge


def _names(at: Position, view: Views) -> dict[int, str]:
    """Each legal action's move. Cards of one kind are one action."""
    names = dict(call_names(view.rules))
    for down in (False, True) if view.rules.face_down else (False,):
        for card in at.held:
            action = FIRST_CARD + down * kind_count(view.rules) + card.kind
            names.setdefault(action, card_move(card.name, down))
    return {action: names[action] for action in np.flatnonzero(view.mask[0]).tolist()}


def _holdings(view: Views, policy: Policy, seat: int, rng: np.random.Generator) -> list[Holding]:
    rules, record, holdings = view.rules, view.records[0], []
    belief = beliefs(view, [policy] * rules.players, _SAMPLES, 1, rng)
    names, powers = (
        kind_names(cards_only(rules), int(record["turned"])),
        np.array(kind_powers(rules)),
    )
    for other in range(1, rules.players):
        played = cards_played(record, other)
        if played == HAND or (other & 1 == 0 and (record["partner"] != NONE).any()):
            continue
        held = powers[belief.deals["cards"][:, other, played:]]
        cards = {name: float(belief.weights @ (held == k).any(1)) for k, name in enumerate(names)}
        hands: dict[str, float] = defaultdict(float)
        for kinds, weight in zip(held.tolist(), belief.weights.tolist(), strict=True):
            hands[" ".join(names[kind] for kind in kinds)] += weight
        likeliest = dict(sorted(hands.items(), key=lambda item: -item[1])[:_LIKELIEST])
        dealt = belief.deals["cards"][:, other]
        count = float(belief.weights @ counts_of(rules, dealt)) if rules.envits else None
        holdings.append(Holding((seat + other) % rules.players, cards, likeliest, count))
    return holdings
