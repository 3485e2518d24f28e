"""From an agent's name to its policy."""

import importlib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from truc_agents.policies import checkpoint, tabular
from truc_agents.policies.scripted import BUILT_IN, Scripted, bluffer
from truc_agents.solver.stored import MANIFEST
from truc_env.errors import TrucError, normalise, quoted, suggest
from truc_env.files import PathLike
from truc_env.policy import Policy, Uniform, check_policy
from truc_env.rules import Rules, RulesLike

Agent = Policy | PathLike
CHAMPION = "champion"
_CHAMPION = object()  # stands for it until the rules are known
_CHAMPIONS = Path(__file__).with_name("champions")


def load(agent: Agent, rules: RulesLike | None = None, **options: Any) -> Policy:
    """The policy of a built-in name, a checkpoint, a run or solution folder, or `module:attribute`.

    It is an error if the agent was built for other rules than those given.
    """
    policy = load_all([agent], rules, **options)[0][0]
    if (
        rules is None
        and not options
        and isinstance(agent, str)
        and isinstance(policy, Scripted | Uniform)
    ):
        return replace(policy, rules=None)  # with no rules named, it stays free to play any
    return policy


def load_all(
    agents: Sequence[Agent], rules: RulesLike | None = None, **options: Any
) -> tuple[list[Policy], Rules]:
    """Agents that are to meet, and their rules: those given, or their own, or else `catalan`."""
    given = None if rules is None else Rules.load(rules, **options)
    policies = [_find(agent) for agent in agents]
    if given is None:
        own = (getattr(policy, "rules", None) for policy in policies)
        given = Rules.load(next((r for r in own if isinstance(r, Rules)), "catalan"), **options)
    policies = [_champion(given) if policy is _CHAMPION else policy for policy in policies]
    for agent, policy in zip(agents, policies, strict=True):
        check_policy(policy, given, agent_name(agent))
    # Built-in agents play any game, but need its rules to read an observation in `act`.
    unbound = (Scripted, Uniform)
    return [replace(p, rules=given) if isinstance(p, unbound) else p for p in policies], given


def agent_name(agent: Agent) -> str:
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else type(agent).__name__


def _find(agent: Agent) -> Any:
    if not isinstance(agent, str | os.PathLike):
        return agent
    name = os.fspath(agent)
    if isinstance(agent, str):
        if normalise(name) in BUILT_IN:
            return BUILT_IN[normalise(name)]
        if normalise(name) == CHAMPION:
            return _CHAMPION
        if rate := re.fullmatch(r"\s*bluffer\s*:\s*([-+.\d].*)", name, re.IGNORECASE):
            return bluffer(_rate(rate[1]))
    if name.strip() and os.path.exists(os.path.expanduser(name)):  # noqa: PTH110, PTH111
        return _stored(Path(name).expanduser())
    if found := re.fullmatch(r"(\w[\w.]*):(\w[\w.]*)", name):
        return _imported(found[1].removesuffix(".py"), found[2])
    if os.sep in name or "." in name:
        raise TrucError(f"there is no file or folder {quoted(name)}.")
    raise TrucError(
        f"unknown agent {quoted(name)}. {suggest(name, [*BUILT_IN, CHAMPION])} An agent can also "
        "be a checkpoint, a run folder, a solution folder or module:attribute."
    )


def champion_file(rules: Rules) -> Path:
    return _CHAMPIONS / f"{replace(rules, max_hands=Rules.max_hands).slug}.safetensors"


def _champion(rules: Rules) -> Policy:
    if not champion_file(rules).exists():
        shipped = ", ".join(sorted(path.stem for path in _CHAMPIONS.glob("*.safetensors")))
        base, options = rules.nearest_preset()
        players = f" --players {rules.players}" * bool(options)
        flags = base + players if set(options) <= {"players"} else "FILE"
        raise TrucError(
            f"there is no champion for {rules.name}, only for {shipped}. Train one with "
            f"`truc train --rules {flags} --minutes 20 --out DIR`, and name DIR as the agent."
        )
    return _stored(champion_file(rules))


def default_opponent(rules: RulesLike | None, **options: Any) -> str:
    """The strongest built-in agent for these rules."""
    return (
        CHAMPION if champion_file(Rules.load(rules or "catalan", **options)).exists() else "honest"
    )


def _rate(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise TrucError(f"a bluff rate is from 0 to 1, as in bluffer:0.3, not {quoted(text)}.")


def _stored(path: Path) -> Policy:
    if not path.is_dir():
        return checkpoint.Checkpoint.read(path).policy()
    if (path / MANIFEST).exists():
        return tabular.TabularPolicy(path)
    if (path / checkpoint.FOLDER).is_dir():
        return checkpoint.latest(path)[1].policy()
    raise TrucError(f"{path} is neither a run folder nor a solution folder.")


def _imported(module: str, attribute: str) -> Any:
    """A user's Policy, or a class or function that makes one without arguments."""
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)  # a console script, unlike `python`, does not look here
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
        makes_one = isinstance(found, type) or not hasattr(found, "probabilities")
        return found() if makes_one and callable(found) else found
    except Exception as error:
        raise TrucError(
            f"cannot load {module}:{attribute}: {type(error).__name__}: {error}"
        ) from error
