"""From an agent's name to its policy."""

import itertools
import math
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from truc_agents.policies import checkpoint, mixtures, tabular
from truc_agents.policies.adaptive import Adaptive
from truc_agents.policies.checkpoint import MODELS, Checkpoint
from truc_agents.policies.equilibrium import EQUILIBRIUM, Equilibrium
from truc_agents.policies.importing import (
    code_name,
    finds_code,
    import_code,
    names_code,
    users_code,
)
from truc_agents.policies.language.naming import LanguageModel
from truc_agents.policies.language.speaker import Speaker
from truc_agents.policies.mixtures import NO_ONE_STRATEGY, Mixture, Weighed, read_mixture
from truc_agents.policies.neural import MlpPolicy, NetworkPolicy
from truc_agents.policies.scripted import BUILT_IN, LIAR, Scripted, bluffer
from truc_agents.solver.stored import MANIFEST
from truc_env.agents.player import Player, check_agent, is_player, told_episode
from truc_env.agents.policy import Policy, Uniform
from truc_env.errors import TrucError, check_list, check_number, normalise, quoted, suggest
from truc_env.rules import Rules, RulesLike
from truc_env.system.files import PathLike, os_errors, user_path
from truc_env.system.machine import require_memory
from truc_env.tables.tables import check_episode

Agent = Policy | Player | PathLike
Models = str | type | Sequence[str | type] | None
CHAMPION, ADAPTIVE = "champion", "adaptive"
_CHAMPION, _EQUILIBRIUM, _ADAPTIVE = (object() for _ in range(3))  # until the rules are known
_COPIES = 4  # of its weights, that a network has in memory once it plays
_CHAMPIONS = Path(__file__).with_name("champions")


def load(
    agent: Agent,
    rules: RulesLike | None = None,
    *,
    model: Models = None,
    episode: str = "match",
    strict: bool = True,
    **options: Any,
) -> Any:
    """The Policy of a built-in name, a checkpoint, a run or solution folder, or `module:attribute`.
    An agent with a memory, or one that replies in text, is a Player instead.

    It is an error if the agent was built for other rules than those given. A checkpoint of your
    own network needs its `model`: the class, or its name as `module:Class`. A `model` that the
    agent does not need is an error too, unless `strict` is False. The `episode` is what it will
    play, and decides which game `equilibrium` solves.
    """
    (policy,), _ = load_agents(
        [agent], rules, model=model, episode=episode, strict=strict, **options
    )
    unbound = rules is None and not options and isinstance(agent, str)
    if unbound and isinstance(policy, Scripted | Uniform):
        return replace(policy, rules=None)  # with no rules named, it stays free to play any
    return policy


def load_agents(
    agents: Sequence[Agent],
    rules: RulesLike | None = None,
    *,
    model: Models = None,
    episode: str = "match",
    strict: bool = True,
    **options: Any,
) -> tuple[list[Any], Rules]:
    """`load` for agents that are to meet. It also gives their rules: those that were given, or
    else the first agent's that has any, or else `catalan`."""
    episode = check_episode(episode)
    given = None if rules is None else Rules.load(rules, **options)
    found, weights = [], 0
    for agent in agents:
        found.append(_find(agent))
        if isinstance(found[-1], Path):
            members, shares, own_rules = read_mixture(found[-1])
            game = own_rules or given
            found[-1] = mixture(members, shares, game, model=model, episode=episode, strict=False)
        if isinstance(found[-1], Checkpoint):
            weights += sum(tensor.nbytes for tensor in found[-1].tensors.values())
            require_memory(_COPIES * weights, "these agents' networks need", "Take fewer")
    if given is None:
        own = (getattr(each, "rules", None) for each in found)
        given = Rules.load(next((r for r in own if isinstance(r, Rules)), "catalan"), **options)
    found = [_champion(given) if each is _CHAMPION else each for each in found]
    found = [_adaptive(given) if each is _ADAPTIVE else each for each in found]
    found = [each.load(episode) if isinstance(each, LanguageModel) else each for each in found]
    if any(each is _EQUILIBRIUM for each in found):
        solved = Equilibrium(given, episode)
        found = [solved if each is _EQUILIBRIUM else each for each in found]
    models = _listed(model)
    if strict:
        _check_needed(models, found)
    names = [agent_name(agent) for agent in agents]
    policies = [_playing(each, models, name) for name, each in zip(names, found, strict=True)]
    policies = [told_episode(policy, episode) for policy in policies]
    for name, policy in zip(names, policies, strict=True):
        check_agent(policy, given, name)
    if episode == "hand" and given.players == 2:
        policies = [each.weighed() if isinstance(each, Mixture) else each for each in policies]
    # Built-in agents play any game, but need its rules to read an observation in `act`.
    unbound = (Scripted, Uniform)
    return [replace(p, rules=given) if isinstance(p, unbound) else p for p in policies], given


def mixture(
    agents: Sequence[Agent],
    weights: Sequence[float] | None = None,
    rules: RulesLike | None = None,
    *,
    model: Models = None,
    episode: str = "match",
    strict: bool = True,
) -> Mixture:
    """An agent that draws one of these for each episode, by their `weights` or else evenly.
    Partners share the draw. The other arguments are as in `load`.

    >>> moody = mixture(["honest", "maniac"], [0.3, 0.7])
    """
    agents = check_list("agents", agents)
    listed = [1] * len(agents) if weights is None else check_list("weights", weights, len(agents))
    shares = [check_number("each weight", weight, 0, sys.float_info.max) for weight in listed]
    if not 0 < (total := sum(shares)) < math.inf:
        raise TrucError("a mixture needs an agent whose weight is above 0.")
    loaded, game = load_agents(agents, rules, model=model, episode=episode, strict=strict)
    plays_any = rules is None and all(isinstance(each, Scripted | Uniform) for each in loaded)
    members: list[tuple[Any, float]] = []
    for agent, each, share in zip(agents, loaded, shares, strict=True):
        if isinstance(each, Mixture | Weighed):
            members += zip(each.members, (share / total * own for own in each.weights), strict=True)
        else:
            each = replace(each, rules=None) if plays_any else policy_of(each, agent_name(agent))
            members.append((each, share / total))
    policies, chances = zip(*members, strict=True)
    return Mixture(policies, chances, None if plays_any else game)


def policy_of(agent: Any, name: str) -> Policy:
    """A loaded agent, for work that asks it about any view in any order. A Player is refused."""
    if not is_player(agent):
        return agent
    if isinstance(agent, Mixture):
        raise TrucError(NO_ONE_STRATEGY)
    if not isinstance(agent, Speaker):
        raise TrucError(
            f"{name} has a memory, so it has no one strategy to ask about: what it does depends on "
            "the hands before. It can play duels, and `truc exploit --method train` gives a lower "
            "bound by playing it."
        )
    raise TrucError(
        f"{name} only replies with a move, and this needs every move's probability. Play it with "
        "`truc eval --out` and give the hands to `truc review`, or name a local model as "
        "llm-scores:MODEL, which is another agent."
    )


def checkpoint_of(agent: object) -> Checkpoint | None:
    """The weights that a policy was loaded from, if it is a trained network."""
    return agent.checkpoint if isinstance(agent, NetworkPolicy) else None


def _listed(model: Any) -> list[Any]:
    return [] if model is None else list(model) if isinstance(model, list | tuple) else [model]


def _check_needed(models: Sequence[Any], found: Sequence[Any]) -> None:
    members = [
        member
        for each in found
        for member in (each.members if isinstance(each, Mixture) else [each])
    ]
    stored = (each if isinstance(each, Checkpoint) else checkpoint_of(each) for each in members)
    names = {each.model.name for each in stored if each is not None}
    for name in map(code_name, models):
        if not (normalise(name) in names if normalise(name) in MODELS else names - set(MODELS)):
            raise TrucError(f"the model {name} is given, but no agent here is a checkpoint of it.")


def _playing(found: Any, models: Sequence[Any], name: str) -> Any:
    """A checkpoint as a policy, given the classes that the user has named. All else stays."""
    if not isinstance(found, Checkpoint):
        return found
    if found.model.relu_mlp:
        return MlpPolicy.of(found)
    own = [model for model in models if model not in MODELS]
    if found.model.name not in MODELS and not own:
        raise TrucError(
            f"{name} holds your own model, {quoted(found.model.name)}, and a file never makes "
            "truc-rl import code. Name the class with --model module:Class (in Python, model=)."
        )
    from truc_agents.policies.networks.policy import TorchPolicy  # torch takes seconds to import

    return TorchPolicy.of(found, own, name)


def agent_name(agent: Agent) -> str:
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else type(agent).__name__


def distinct(names: list[str]) -> list[str]:
    """
    >>> distinct(["a", "a (2)", "a"])
    ['a', 'a (2)', 'a (3)']
    """
    found: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        free = (each for each in numbered if each not in names and each not in found)
        found.append(next(free) if name in found else name)
    return found


def _find(agent: Agent) -> Any:
    """A policy, or the checkpoint of one, before its rules are checked."""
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
    if path := _existing(name):
        return _stored(path)
    # After the paths, since a user's folder may already have this name.
    later = {EQUILIBRIUM: _EQUILIBRIUM, ADAPTIVE: _ADAPTIVE, "liar": LIAR}
    if isinstance(agent, str) and normalise(name) in later:
        return later[normalise(name)]
    # A user's own module may be called llm.
    if (model := LanguageModel.named(name)) and not finds_code(name):
        return model
    if names_code(name):
        return _imported(name)
    if os.sep in name or "." in name:
        raise TrucError(f"there is no file or folder {quoted(name)}.")
    raise TrucError(
        f"unknown agent {quoted(name)}. "
        f"{suggest(name, [*BUILT_IN, CHAMPION, *later])} An agent can also be a "
        "checkpoint, a run folder, a solution folder, llm:MODEL or module:attribute."
    )


def _existing(name: str) -> Path | None:
    """The file or folder that an agent's name stands for, if there is one."""
    path = user_path(name)
    try:
        path.stat()
    except PermissionError as error:
        raise TrucError(f"cannot read {path}: {error.strerror}.") from None
    except (OSError, ValueError):
        return None
    return path if name.strip() else None


def champion_file(rules: Rules) -> Path:
    return _CHAMPIONS / f"{replace(rules, max_hands=Rules.max_hands).slug}.safetensors"


def _champion(rules: Rules) -> Checkpoint:
    if not champion_file(rules).exists():
        shipped = ", ".join(sorted(path.stem for path in _CHAMPIONS.glob("*.safetensors")))
        base, options = rules.nearest_preset()
        players = f" --players {rules.players}" if options else ""
        flags = base + players if set(options) <= {"players"} else "FILE"
        raise TrucError(
            f"there is no champion for {rules.name}, only for {shipped}. Train one with "
            f"`truc train --rules {flags} --minutes 20 --out DIR`, and name DIR as the agent."
        )
    return Checkpoint.read(champion_file(rules))


def _adaptive(rules: Rules) -> Adaptive:
    return Adaptive(MlpPolicy.of(_champion(rules)), rules)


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


def _stored(path: Path) -> Policy | Checkpoint | Path:
    with os_errors("read", path):
        if not path.is_dir():
            return Checkpoint.read(path).agent()
        names = {entry.name for entry in path.iterdir()}
    if mixtures.MANIFEST in names:
        return path  # its members are loaded once the episode is known
    if MANIFEST in names:
        return tabular.TabularPolicy(path)
    if checkpoint.FOLDER in names:
        return checkpoint.latest(path)[1].agent()
    raise TrucError(f"{path} is neither a run folder nor a solution folder.")


def _imported(name: str) -> Any:
    """A user's Policy or Player, or a class or function that makes one without arguments."""
    found = import_code("an agent", name)
    makes_one = isinstance(found, type) or not (hasattr(found, "probabilities") or is_player(found))
    with users_code(f"cannot load {name}"):
        return found() if makes_one and callable(found) else found
