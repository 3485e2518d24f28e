"""A mixture of agents: one member is drawn for each episode, and partners share the draw."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.policies.equilibrium import EQUILIBRIUM, Equilibrium
from truc_agents.policies.neural import NetworkPolicy
from truc_agents.policies.scripted import BUILT_IN, Scripted, bluffer
from truc_agents.policies.tabular import TabularPolicy
from truc_agents.work.folders import Damaged, is_empty, read_json
from truc_env.agents.policy import Policy, Uniform, ask, ask_exactly, sample_with
from truc_env.engine.state import TABLE, VIEW, Array, most_moves, ruleset
from truc_env.engine.unseen import DEAL, past_decisions, write_own_deals
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.options import from_table
from truc_env.system.files import PathLike, os_errors, user_path, write_atomically
from truc_env.views import Views

VERSION = 1
MANIFEST = "mixture.json"
NO_ONE_STRATEGY = (
    "a mixture's draw lasts a match and is shared by partners, so it has one strategy to ask about "
    "only in single hands for two players."
)


@dataclass(frozen=True)
class _Members:
    members: tuple[Policy, ...]
    weights: tuple[float, ...]
    rules: Rules | None

    @property
    def thread_safe(self) -> bool:
        return all(getattr(member, "thread_safe", False) for member in self.members)

    def rests_on(self) -> object:
        return self.members, self.weights

    def save(self, folder: PathLike) -> Path:
        """Write it into a new folder, with copies of its members. That folder is an agent."""
        if not is_empty(path := user_path(folder)):
            raise TrucError(f"{path} holds other files. Choose a new folder.")
        names = [_stored_name(member, number) for number, member in enumerate(self.members)]
        for name, member in zip(names, self.members, strict=True):
            if isinstance(member, NetworkPolicy) and member.checkpoint is not None:
                member.checkpoint.write(path / name)
            elif isinstance(member, TabularPolicy):
                with os_errors("write", path):
                    shutil.copytree(member.folder, path / name)
        rules = None if self.rules is None else self.rules.options()
        manifest = {"version": VERSION, "rules": rules, "members": names, "weights": self.weights}
        write_atomically(path / MANIFEST, json.dumps(manifest, indent=1).encode())
        return path


class Weighed(_Members):
    """One seat's play in one hand, as a Policy: each member counts by its chance of having made
    that seat's moves so far. By Kuhn's theorem that is the same strategy as the mixture."""

    @property
    def shared_draw(self) -> list[tuple[Policy, float]]:
        """For the exact response of a pair, which must allow for partners who draw together."""
        return list(zip(self.members, self.weights, strict=True))

    @property
    def folds_idly(self) -> bool:
        return any(getattr(member, "folds_idly", True) for member in self.members)

    def probabilities(self, views: Views) -> Array:
        earlier, owners, actions = _own_moves(views)
        table, total = np.zeros(views.mask.shape), np.zeros((len(views), 1))
        for member, weight in zip(self.members, self.weights, strict=True):
            reach = np.full(len(views), weight)
            if len(owners):
                made = ask_exactly(member, earlier)[np.arange(len(owners)), actions]
                np.multiply.at(reach, owners, made)
            reach = reach[:, None] + 1e-200 * weight  # where none gets to, they count as at first
            table, total = table + reach * ask_exactly(member, views), total + reach
        return table / total


class Mixture(_Members):
    """A Player, since it must remember its draw from one hand of a match to the next."""

    per_table = True

    def __init__(self, *fields: Any, **named: Any) -> None:
        super().__init__(*fields, **named)
        self._drawn: dict[int, int] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Mixture":
        return replace(self)

    def weighed(self) -> Weighed:
        return Weighed(self.members, self.weights, self.rules)

    def probabilities(self, views: Views) -> Array:
        if views.rules.players > 2 or views.score.any():
            raise TrucError(NO_ONE_STRATEGY)
        return self.weighed().probabilities(views)

    def match_begun(self, tables: Array, seat: int, lots: Array) -> None:
        drawn = sample_with(np.tile(self.weights, (len(tables), 1)), lots)
        self._drawn.update(zip(tables.tolist(), drawn.tolist(), strict=True))

    def decide(self, views: Views, tables: Array, seat: int) -> Array:
        drawn = np.array([self._drawn[table] for table in tables.tolist()])
        table = np.zeros(views.mask.shape, np.float32)
        for number in np.unique(drawn):
            table[drawn == number] = ask(self.members[number], views[drawn == number])
        return table

    def hand_ended(self, views: Views, tables: Array, seat: int, points: Array) -> None:
        """Its members have no memory."""

    def match_ended(self, views: Views, tables: Array, seat: int, results: Array) -> None:
        """The next match has a new draw."""


def _own_moves(views: Views) -> tuple[Views, Array, Array]:
    """What each viewer saw at its earlier moves of the hand, whose they were, and its actions."""
    room, deals = len(views) * most_moves(views.rules), np.empty(len(views), DEAL)
    write_own_deals(views.records, deals)
    seen, (owners, actions, copies) = np.empty(room, VIEW), np.empty((3, room), np.int64)
    given = ruleset(views.rules), views.records, deals, 0, np.zeros(1, TABLE)
    count = past_decisions(*given, seen, owners, actions, copies)
    return Views(views.rules, seen[:count]), owners[:count], actions[:count]


def _stored_name(member: Policy, number: int) -> str:
    """A built-in agent's name, or that of the file or folder to copy it into."""
    if isinstance(member, NetworkPolicy) and member.checkpoint is not None:
        return f"member-{number}.safetensors"
    if isinstance(member, Equilibrium):
        return EQUILIBRIUM
    if isinstance(member, TabularPolicy):
        return f"member-{number}"
    if isinstance(member, Scripted | Uniform):
        rate = getattr(member, "bluff_rate", 0)
        for name, each in (BUILT_IN | {f"bluffer:{rate}": bluffer(rate)}).items():
            if each == replace(member, rules=None):
                return name
    raise TrucError(
        f"a mixture with a {type(member).__name__} cannot be saved, as a file never makes truc-rl "
        "import code. Name a function that makes the mixture, as module:function."
    )


def read_mixture(folder: Path) -> tuple[Sequence[PathLike], Any, Rules | None]:
    """The members, weights and rules of a saved one. No name in it can stand for code."""
    manifest = read_json(folder / MANIFEST, "mixture", VERSION)
    try:
        names, rules = manifest["members"], manifest["rules"]
        built_in = re.compile("|".join([*BUILT_IN, EQUILIBRIUM, r"bluffer:[\d.e-]+"]))
        members = [name if built_in.fullmatch(name) else folder / Path(name).name for name in names]
        for path in (each for each in members if isinstance(each, Path) and not each.exists()):
            raise Damaged(f"{path} is missing from its mixture.")
        return members, manifest["weights"], rules and from_table(rules)
    except TrucError:
        raise
    except (KeyError, TypeError, ValueError):
        raise Damaged(f"{folder / MANIFEST} is damaged.") from None
