"""The games and agents on offer. A request can only pick from these, by name."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from truc_agents.analysis.judges import default_judge
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.policies.equilibrium import EQUILIBRIUM
from truc_agents.policies.loading import (
    ADAPTIVE,
    CHAMPION,
    default_opponent,
    distinct,
    load,
)
from truc_agents.policies.scripted import BUILT_IN
from truc_agents.web.words import deck_words, picture_of, spelled_out, suit_names
from truc_env.agents.player import is_player
from truc_env.errors import TrucError, check_choice
from truc_env.render.manual import manual
from truc_env.rules import PRESETS, Rules
from truc_env.rules.customs import code
from truc_env.rules.kinds import cards_only, kind_names
from truc_env.system.files import user_path

_CATCH = 0.3  # at a table with gestures
_SCRIPTED = ("sampler", "honest", "bluffer")


class Roster:
    """`agents` and `rules` are from the command line. The first game is the page's default."""

    def __init__(
        self,
        agents: Sequence[str] = (),
        rules: Rules | None = None,
        model: Sequence[str] | None = None,
    ):
        short = [Path(name).name if Path(name).exists() else name for name in agents]
        labels = distinct([name or "run" for name in short])
        self._sources, self._model = dict(zip(labels, agents, strict=True)), model
        self._named = {
            label: self._load_named(name, rules) for label, name in self._sources.items()
        }
        own = (getattr(agent, "rules", None) for agent in self._named.values())
        first = [each for each in (rules, *own) if isinstance(each, Rules)]
        self.games = {each.slug: each for each in (*first, *PRESETS.values())}
        self._built_in = functools.lru_cache(maxsize=64)(self._load_built_in)
        self.names = functools.lru_cache(maxsize=256)(self._names)
        self._checkpoint = functools.lru_cache(maxsize=64)(functools.partial(load, strict=False))

    def _load_named(self, name: str, rules: Rules | None) -> Any:
        if name in (*BUILT_IN, CHAMPION, ADAPTIVE, EQUILIBRIUM) and not Path(name).exists():
            return None  # it is loaded for each game
        return load(name, rules, model=self._model, strict=False)  # it may be another agent's

    def rules(self, game: str, players: int | None = None, gestures: bool = False) -> Rules:
        rules = self.games[check_choice("game", game, self.games)]
        rules = rules if players is None else Rules.load(rules, players=players)
        if gestures and not rules.signals:
            known = sum(each.meaning is not None for each in code(Rules.load(rules, signals=16)))
            return Rules.load(rules, signals=known, catch=_CATCH)
        return rules

    def _names(self, rules: Rules, episode: str = "match") -> list[str]:
        """Of the agents that can play these rules, with the user's own and the strongest first."""
        own = [
            n
            for n, agent in self._named.items()
            if agent and getattr(agent, "rules", None) in (None, rules)
        ]
        trained = [CHAMPION, ADAPTIVE] if default_opponent(rules) == CHAMPION else []
        solved = [EQUILIBRIUM] if default_judge(rules, episode) == EQUILIBRIUM else []
        others = [*_SCRIPTED, *(["liar"] if rules.signals else []), *BUILT_IN]
        offered = [*own, *trained, *solved, *others]
        return list(dict.fromkeys([*(name for name in self._named if name in offered), *offered]))

    def checkpoints(self, name: str) -> list[Path]:
        """Of a run that was named on the command line."""
        return checkpoints_of(user_path(self._sources[name])) if self._named.get(name) else []

    def explored(self, rules: Rules) -> str:
        """The episode whose equilibrium the explorer shows. Of teams, at most a hand is solved."""
        solved = rules.players > 2 and default_judge(rules, "hand") == EQUILIBRIUM
        return "hand" if solved else "match"

    def agent(
        self, name: str, rules: Rules, checkpoint: int | None = None, episode: str = "match"
    ) -> Any:
        name = check_choice(f"agent for {rules.name}", name, self.names(rules, episode))
        if checkpoint is not None:
            paths = {int(path.stem): path for path in self.checkpoints(name)}
            if checkpoint not in paths:
                raise TrucError(f"{name} has no checkpoint at {checkpoint} decisions.")
            return self._checkpoint(paths[checkpoint], rules, model=tuple(self._model or ()))
        return self._named.get(name) or self._built_in(name, rules, episode)

    def _load_built_in(self, name: str, rules: Rules, episode: str) -> Any:
        return load(name, rules, episode=episode)

    def describe(self, rules: Rules, episode: str | None = None) -> dict[str, Any]:
        """What the page shows of a game. It holds no card of any deal. Its `policies` can judge
        this episode, or else be explored."""
        episode, silent = episode or self.explored(rules), replace(rules, signals=0, catch=0)
        agents = self.names(rules, episode)
        return {
            "name": _title(rules),
            "players": rules.players,
            "suits": rules.suits,
            "ranks": list(rules.ranks),
            "target": rules.target,
            "turns": rules.trumps == "turned",
            "counts": bool(rules.envits),
            "catch": rules.catch if rules.signals else None,
            "manual": spelled_out(rules, manual(silent, "match")).splitlines(),
            "cards": deck_words(rules),
            "suit_names": suit_names(rules),
            "order": _order(rules),
            "agents": self.names(rules),
            "solved_for": episode,
            "policies": [n for n in agents if n != ADAPTIVE and not is_player(self._named.get(n))],
            "checkpoints": {n: [int(path.stem) for path in self.checkpoints(n)] for n in agents},
        }

    def choices(self) -> list[dict[str, Any]]:
        return [
            {"key": key, "name": rules.name, "players": rules.players, "counts": _counts(rules)}
            for key, rules in self.games.items()
        ]


def _title(rules: Rules) -> str:
    """What the page lets one choose is put in words."""
    base, options = rules.nearest_preset()
    if options.keys() - {"players", "signals", "catch"}:
        return rules.name
    return (
        base
        + f" for {rules.players}" * ("players" in options)
        + " with gestures" * bool(rules.signals)
    )


def _counts(rules: Rules) -> list[int]:
    """The numbers of players that these rules allow."""
    counts = []
    for players in 2, 4, 6:
        with suppress(TrucError):
            counts.append(Rules.load(rules, players=players).players)
    return counts


def _order(rules: Rules) -> list[dict[str, Any]]:
    """A card of each power, from strong to weak. Trumps that a turned card sets are left out."""
    names = rules.ranks if rules.trumps == "turned" else kind_names(cards_only(rules))
    return [
        {"card": picture_of(rules, name), "label": name, "trump": len(name) > 1}
        for name in names[::-1]
    ]
