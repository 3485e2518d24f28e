"""How an agent bluffs, or how the players in a file of records do."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.bluffs import decisions, measures
from truc_agents.analysis.bluffs.decisions import Columns, Sample
from truc_agents.analysis.bluffs.measures import Estimate
from truc_agents.analysis.duplicate import blocks
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.policies.loading import Agent, agent_name, load, load_all
from truc_agents.policies.scripted import WEAK
from truc_env.errors import TrucError, check_int, check_number
from truc_env.policy import Policy
from truc_env.rules import Rules, RulesLike
from truc_env.rules.constants import MAX_PLAYERS
from truc_env.tables.tables import episode_code
from truc_env.views.hand import Hand

MAX_MATCHES = 1_000_000  # every decision is kept


@dataclass(frozen=True)
class Bluffs:
    """`measures` has every figure with its interval, and `by` has them again for each part."""

    agent: str
    raise_rate: float
    bluff_share: float
    bluff_success: float
    style: str
    measures: dict[str, Estimate]
    by_strength: dict[str, list[Estimate]]
    by: dict[str, dict[str, dict[str, Estimate]]]
    threshold: float
    hands: int
    rules: Rules
    equilibrium: "Bluffs | None"
    history: dict[int, dict[str, Estimate]]  # by a checkpoint's count of decisions
    policy: Policy | None = field(repr=False, compare=False)
    _samples: list[Sample] = field(repr=False, compare=False)

    @property
    def decisions(self) -> Any:
        """A pandas DataFrame with a row for each chance to raise, and each answer to a raise."""
        import pandas

        return pandas.DataFrame(_joined(self._samples))

    def hand(self, number: int) -> Hand:
        """The hand that has this number in `decisions`."""
        number = check_int("a hand's number", number, 0, self.hands - 1)
        for sample in self._samples:
            if number < len(sample.hands):
                break
            number -= len(sample.hands)
        return Hand(sample.rules, sample.hands[number])


def bluffs(
    agent: Agent,
    rules: RulesLike | None = None,
    matches: int = 2000,
    seed: int = 0,
    *,
    opponent: Agent | None = None,
    episode: str = "match",
    threshold: float = WEAK,
    solution: Agent | None = None,
    checkpoints: bool = False,
    seat: int | None = None,
    progress: Callable[[float, str], None] | None = None,
    **options: Any,
) -> Bluffs:
    """Measure an agent's bluffing against itself or `opponent`, or that in a file of records.

    `solution` is measured beside it. `checkpoints` follows a run folder through its training.
    `seat` keeps one seat of the records.
    """
    threshold = check_number("threshold", threshold, 0, 1)
    matches = check_int("matches", matches, 1, MAX_MATCHES)
    code, report = episode_code(episode), progress or (lambda done, text: None)

    def play(policy: Policy, other: Policy | None, game: Rules, count: int) -> list[Sample]:
        lineup = [policy, policy if other is None else other] * (game.players // 2)
        return [decisions.played(game, code, lineup, b, threshold) for b in blocks(count, seed)]

    policy = other = None
    if _holds_records(agent):
        if opponent is not None or checkpoints:
            raise TrucError("records are already played: they take no opponent or checkpoints.")
        seat = None if seat is None else check_int("seat", seat, 0, MAX_PLAYERS - 1)
        samples = list(decisions.recorded(agent_name(agent), seat, threshold))
        if not samples:
            raise TrucError(f"{agent} holds no records.")
        rules = samples[0].rules
    else:
        if seat is not None:
            raise TrucError("seat picks a player in records. An agent plays every seat in turn.")
        named = [each for each in (agent, opponent, solution) if each is not None]
        policies, rules = load_all(named, rules, **options)
        policy, other = policies[0], None if opponent is None else policies[1]
        samples = play(policy, other, rules, matches)

    history = {}
    paths = checkpoints_of(Path(agent_name(agent)).expanduser()) if checkpoints else []
    if checkpoints and not paths:
        raise TrucError(f"checkpoints needs a run folder, and {agent_name(agent)} is not one.")
    for number, path in enumerate(paths):
        report(number / len(paths), path.name)
        earlier = play(load(path), other, rules, max(matches // 4, 1))
        history[int(path.stem)] = measures.measure(_joined(earlier), threshold)
    equilibrium = None
    if solution is not None:
        equilibrium = bluffs(solution, rules, matches, seed, episode=episode, threshold=threshold)

    columns = _joined(samples)
    found = measures.measure(columns, threshold)
    return Bluffs(
        agent_name(agent),
        raise_rate=found["raise_rate"].value,
        bluff_share=found["bluff_share"].value,
        bluff_success=found["bluff_success"].value,
        style=measures.style(found),
        measures=found,
        by_strength=measures.by_strength(columns),
        by=measures.breakdown(columns, threshold),
        threshold=threshold,
        hands=sum(len(sample.hands) for sample in samples),
        rules=rules,
        equilibrium=equilibrium,
        history=history,
        policy=policy,
        _samples=samples,
    )


def _holds_records(agent: Agent) -> bool:
    if not isinstance(agent, str | os.PathLike) or not os.path.isfile(agent):  # noqa: PTH113
        return False
    with Path(agent).open("rb") as file:
        start = file.read(9)
    # A safetensors file starts with a 64-bit length, whose top bytes are zero.
    return Path(agent).suffix != ".safetensors" and start[5:8] != b"\0\0\0"


def _joined(samples: Sequence[Sample]) -> Columns:
    columns = {
        name: np.concatenate([s.columns[name] for s in samples]) for name in samples[0].columns
    }
    starts = np.cumsum([0, *(len(sample.hands) for sample in samples[:-1])])
    columns["hand"] += np.repeat(starts, [len(sample.columns["hand"]) for sample in samples])
    return columns


def bluff_rates(
    policy: Policy, rules: Rules, episode: str, matches: int, seed: int
) -> dict[str, float]:
    """The share and the success of bluffs in one block of self-play: quick enough for training."""
    lineup, block = [policy] * rules.players, next(blocks(matches, seed))
    raises = decisions.played(rules, episode_code(episode), lineup, block, WEAK, True).columns
    outcomes = {"share": raises["bluff"], "success": raises["answer"][raises["bluff"]] == "fold"}
    return {name: float(values.mean()) for name, values in outcomes.items() if len(values)}
