"""How an agent bluffs, or how the players in a file of records do."""

import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from truc_agents.analysis.bluffs.archive import Archive
from truc_agents.analysis.bluffs.decisions import Sample, played
from truc_agents.analysis.bluffs.gestures import Gestures
from truc_agents.analysis.bluffs.measures import Breakdown, Curves, Measures
from truc_agents.analysis.bluffs.recorded import recorded
from truc_agents.analysis.bluffs.style import style
from truc_agents.analysis.duplicate import blocks
from truc_agents.analysis.intervals import Estimate
from truc_agents.analysis.record_file import RecordFile
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.policies.language.speaker import counting
from truc_agents.policies.loading import (
    CHAMPION,
    Agent,
    Models,
    agent_name,
    distinct,
    load,
    load_agents,
)
from truc_agents.policies.scripted import BUILT_IN, WEAK
from truc_agents.policies.tabular import Tabular
from truc_agents.solver.stored import warn_of_stand_ins
from truc_agents.work.results import Result
from truc_agents.work.wording import EPISODES, counted, printable, spreadsheet_text
from truc_env.agents.player import is_player
from truc_env.agents.policy import Policy
from truc_env.errors import TrucError, check_int, check_number, normalise
from truc_env.render.replies import Replies
from truc_env.rules import Rules, RulesLike
from truc_env.system.files import os_errors, user_path
from truc_env.tables.tables import check_episode, episode_code
from truc_env.views.hand import Hand

MATCHES = 2000
MAX_MATCHES = 1_000_000


@dataclass(frozen=True)
class Bluffs(Result):
    """What `bluffs` gives. `measures` has every figure with its interval, and `by` has them again
    by trick, seat, stake and score. `style` sums them up in a sentence."""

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
    _archive: Archive = field(repr=False, compare=False)
    episode: str | None = None  # None if records do not tell
    opponent: str | None = None  # None in self-play and in records
    seat: int | None = None  # of records
    replies: dict[str, Replies] = field(default_factory=dict)  # of each text agent
    # In games that have them. All the figures above are of the truc alone.
    envit: dict[str, Estimate] = field(default_factory=dict)
    gestures: dict[str, Estimate] = field(default_factory=dict)
    stand_ins: list[str] = field(default_factory=list)  # solutions of the other episode
    # Hands could not be played on, so `bluff_earnings` is over perfect play of the open cards.
    open_cards: bool = False

    @property
    def decisions(self) -> Any:
        """A pandas DataFrame with a row for each chance to raise, and each answer to a raise."""
        import pandas

        return pandas.DataFrame(self._archive.columns())

    def csv(self) -> str:
        """`decisions` for a spreadsheet, in which a reply stays text."""
        table = self.decisions
        table["reply"] = [spreadsheet_text(printable(reply)) for reply in table["reply"]]
        return str(table.to_csv(index=False, lineterminator="\r\n"))

    def hand(self, number: int) -> Hand:
        """The hand that has this number in `decisions`."""
        return self._archive.hand(check_int("a hand's number", number, 0, self.hands - 1))


@dataclass(frozen=True)
class _Play:
    """How the hands to measure are played."""

    rules: Rules
    episode: str
    matches: int
    seed: int
    threshold: float
    report: Callable[[float, str], None]
    open_cards: bool = False

    def samples(
        self, policy: Policy, other: Policy | None, label: str, raises_only: bool = False
    ) -> Iterator[Callable[[], Sample]]:
        """For each block of matches, a function that plays it."""
        lineup = [policy, policy if other is None else other] * (self.rules.players // 2)
        setting = self.rules, episode_code(self.episode), lineup
        for block in blocks(self.matches, self.seed, self.rules):
            self.report(2 * block.first_pair / self.matches, label)
            how = self.threshold, raises_only, self.open_cards
            yield functools.partial(played, *setting, block, *how)

    def measure(self, name: str, policy: Policy, other: Policy | None) -> Bluffs:
        stand_ins = warn_of_stand_ins([policy, other], self.episode)
        tally = _Tally(self.rules, self.threshold)
        for play in self.samples(policy, other, name):
            tally.add(play(), play)
        result = tally.result(name, self.open_cards or is_player(policy) or is_player(other))
        return replace(result, policy=policy, episode=self.episode, stand_ins=stand_ins)


class _Tally:
    def __init__(self, rules: Rules, threshold: float) -> None:
        self._rules, self._threshold, self._archive = rules, threshold, Archive()
        self._sums = Measures(rules, threshold), Curves(), Breakdown(rules, threshold)
        self._envit, self._gestures = Measures(rules, threshold), Gestures()

    def add(self, sample: Sample, play: Callable[[], Sample] | None = None) -> None:
        self._archive.add(sample, play)
        truc = sample.of_bet("truc")
        for sums in self._sums:
            sums.add(truc)
        if self._rules.envits:
            self._envit.add(sample.of_bet("envit"))
        for gestured in sample.gestures:
            self._gestures.add(gestured)

    def result(self, name: str, open_cards: bool) -> Bluffs:
        measures, curves, breakdown = self._sums
        found = measures.estimates()
        return Bluffs(
            name,
            raise_rate=found["raise_rate"].value,
            bluff_share=found["bluff_share"].value,
            bluff_success=found["bluff_success"].value,
            style=style(found),
            measures=found,
            by_strength=curves.estimates(),
            by=breakdown.estimates(),
            threshold=self._threshold,
            hands=self._archive.hands,
            rules=self._rules,
            equilibrium=None,
            history={},
            policy=None,
            _archive=self._archive,
            envit={
                n: e
                for n, e in self._envit.estimates().items()
                if self._rules.envits and n != "break_even"
            },
            gestures=self._gestures.estimates(),
            open_cards=open_cards,
        )


def bluffs(
    agent: Agent,
    rules: RulesLike | None = None,
    matches: int | None = None,
    seed: int | None = None,
    *,
    opponent: Agent | None = None,
    episode: str | None = None,
    threshold: float = WEAK,
    solution: Agent | None = None,
    checkpoints: bool = False,
    seat: int | None = None,
    progress: Callable[[float, str], None] | None = None,
    model: Models = None,
    **options: Any,
) -> Bluffs:
    """Measure an agent's bluffing against itself or `opponent`, or that in a file of records.

    By default it plays 2,000 whole matches, with seed 0. `solution` is measured beside it, against
    itself. `checkpoints` follows a run folder through its training. Of records, `rules` and
    `episode` keep one game, and `seat` one seat.
    """
    name, threshold = agent_name(agent), check_number("threshold", threshold, 0, 1)
    play_in = functools.partial(
        _Play,
        matches=check_int("matches", MATCHES if matches is None else matches, 1, MAX_MATCHES),
        seed=check_int("seed", 0 if seed is None else seed, 0),
        threshold=threshold,
        report=progress or (lambda done, text: None),
    )
    if _holds_records(agent):
        unused: dict[str, object] = {"opponent": opponent, "checkpoints": checkpoints or None}
        unused["model"] = model
        if solution is None:
            unused |= {"matches": matches, "seed": seed}
        if given := [word for word, value in unused.items() if value is not None]:
            raise TrucError(f"records are already played: they take no {' or '.join(given)}.")
        file = RecordFile(name, rules, episode, options)
        if solution is not None:
            play = play_in(file.rules, file.known_episode())
            solved = [load(solution, play.rules, episode=play.episode)]
            _check_solution(solution, solved[0], play.episode)
        sample, said = recorded(file, seat, threshold)
        tally = _Tally(file.rules, threshold)
        tally.add(sample)
        result = tally.result(name, open_cards=True)
        result = replace(result, episode=file.episode, seat=seat, replies=counted(said))
    else:
        if seat is not None:
            raise TrucError("seat picks a player in records. An agent plays every seat in turn.")
        playing = check_episode("match" if episode is None else episode)
        named = [each for each in (agent, opponent, solution) if each is not None]
        solved, rules = load_agents(named, rules, model=model, episode=playing, **options)
        if solution is not None:
            _check_solution(solution, solved[-1], playing)
        play, other = play_in(rules, playing), None if opponent is None else solved[1]
        history = _history(name, play, other, model) if checkpoints else {}
        with counting(distinct(list(map(agent_name, named))), solved) as replies:
            result = play.measure(name, solved[0], other)
        result = replace(
            result,
            replies=replies,
            history=history,
            opponent=None if opponent is None else agent_name(opponent),
        )
    if solution is None:
        return result
    play = replace(play, open_cards=result.open_cards)  # so that the two can be compared
    return replace(result, equilibrium=play.measure(agent_name(solution), solved[-1], None))


def _check_solution(agent: Agent, policy: Policy, episode: str) -> None:
    if not isinstance(policy, Tabular) or not policy.solves(episode):
        raise TrucError(
            f"solution takes an equilibrium of {EPISODES[episode]}, and {agent_name(agent)} is "
            f"none. Name equilibrium, or a folder from `truc solve --episode {episode}` at its "
            "default tolerance or less."
        )


def _history(
    run: str, play: _Play, other: Policy | None, model: Models
) -> dict[int, dict[str, Estimate]]:
    """Each checkpoint's measures, on a quarter of the matches."""
    paths = checkpoints_of(user_path(run))
    if not paths:
        raise TrucError(f"checkpoints needs a run folder, and {run} is not one.")
    shorter = replace(play, matches=max(play.matches // 4, 1), report=lambda done, text: None)
    history = {}
    for number, path in enumerate(paths):
        play.report(number / len(paths), path.name)
        policy = load(path, play.rules, model=model, strict=False)
        measures = Measures(play.rules, play.threshold)
        for sample in shorter.samples(policy, other, path.name):
            measures.add(sample().of_bet("truc"))
        history[int(path.stem)] = measures.estimates()
    return history


def _holds_records(agent: Agent) -> bool:
    built_in = isinstance(agent, str) and normalise(agent) in (*BUILT_IN, CHAMPION)
    if built_in or not isinstance(agent, str | os.PathLike):
        return False
    path = user_path(agent)
    if not os.path.isfile(path) or path.suffix == ".safetensors":  # noqa: PTH113 (never raises)
        return False
    with os_errors("read", path), path.open("rb") as file:
        # A safetensors file starts with a 64-bit length, whose top bytes are zero.
        return file.read(8)[5:] != b"\0\0\0"


def bluff_rates(
    policy: Policy, rules: Rules, episode: str, matches: int, seed: int
) -> dict[str, float]:
    """For a training log: `share` and `success`, as `bluffs` measures them in whole matches.

    An agent bluffs differently once the score matters. So a run of single hands also gets
    `hand_share` and `hand_success`, which are those of `bluffs(episode="hand")`.
    """
    rates = {}
    for each, prefix in {"match": "", episode: "hand_" if episode == "hand" else ""}.items():
        play = _Play(rules, each, matches, seed, WEAK, lambda done, text: None)
        raises = [sample().columns for sample in play.samples(policy, None, "", raises_only=True)]
        bluff, answer = (np.concatenate([c[name] for c in raises]) for name in ("bluff", "answer"))
        for name, values in {"share": bluff, "success": answer[bluff] == "fold"}.items():
            if len(values):
                rates[prefix + name] = float(values.mean())
    return rates
