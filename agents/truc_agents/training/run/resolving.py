"""From the defaults, a file and keywords to a run's settings."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from truc_agents.policies.checkpoint import MODELS
from truc_agents.policies.importing import code_name
from truc_agents.policies.loading import agent_name
from truc_agents.training.run.declared import Declared, declared_by, own_names, shared_defaults
from truc_agents.training.run.games import KINDS, TEAMS
from truc_agents.training.run.settings import (
    AGENTS,
    ALGORITHMS,
    CODE,
    SECTIONS,
    VERSION,
    Config,
    settings,
)
from truc_env.errors import TrucError, check_choice, check_version, normalise, quoted, suggest
from truc_env.rules import OPTIONS, Rules
from truc_env.rules.options import from_table
from truc_env.system.files import PathLike, read_toml

_HOMES = {name: section for section, name, _ in settings()}
_NAMED = {
    "episode": ("match", "hand"),
    "optimiser": ("soap", "adam"),
    "model": MODELS,
    "algorithm": ALGORITHMS,
}
_LIMITS = {"minutes", "steps"}
_DECIDE_DEFAULTS = {"rules", "algorithm", "optimiser", "opponent", *OPTIONS}
_ADAM_RATE = 0.003


def resolve(file: PathLike | None, overrides: Mapping[str, Any]) -> Config:
    """The defaults, then a TOML file, then `overrides` by plain name."""
    return config_of(given_settings(file, overrides))


def config_of(given: Mapping[str, Any], base: Config | None = None) -> Config:
    """Some settings on top of their defaults, or of `base`. Code and agents may be objects."""
    algorithm = given.get("algorithm", base and base.algorithm)
    return changed(base or defaults(given), given, declared_by(algorithm))


def stored_config(file: PathLike) -> Config:
    """The config that a run wrote. A setting that is newer than the run is off.

    Its algorithm is not imported, so that one's own settings are taken as they stand.
    """
    table = read_toml(file)
    with blaming(file):
        own = table.pop("own", {})
        if not isinstance(own, dict):
            raise TrucError("own must be a section.")
        return changed(Config(), _in_table(table)).model_copy(update={"own": own})


def defaults(given: Mapping[str, Any]) -> Config:
    """The defaults that go with some settings: they depend on the game, algorithm and optimiser."""
    declared = declared_by(given.get("algorithm"))
    plain = changed(Config(), {n: given[n] for n in given if n in _DECIDE_DEFAULTS})
    usual = {} if declared is None else shared_defaults(declared)
    # The other kinds were tuned for our PPO alone, and one would sharpen a user's policy unasked.
    kinds = KINDS if plain.algorithm == "ppo" else (TEAMS,) if declared is None else ()
    for kind in kinds:
        if plain.opponent is None and kind.includes(plain.rules):
            usual |= kind.defaults
    if "hands" in given:
        usual["growing"] = False
    if plain.optimiser == "adam":
        usual["learning_rate"] = _ADAM_RATE
    return changed(Config(), usual)


def given_settings(file: PathLike | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """What the user has set, by plain name."""
    if file is None:
        return overridden({}, overrides)
    first = file_settings(file)
    given = overridden(first, overrides)
    declared = declared_by(given.get("algorithm"))
    with blaming(file):
        _refuse_unknown(first, own_names(declared))
        changed(Config(), {n: v for n, v in first.items() if n not in own_names(declared)})
    return given


def file_settings(file: PathLike) -> dict[str, Any]:
    """A file's settings by plain name. Their values are not yet checked."""
    table = read_toml(file)
    with blaming(file):
        return _in_table(table)


def _in_table(table: dict[str, Any]) -> dict[str, Any]:
    check_version("config", table.pop("version", 1), VERSION)
    own = table.pop("own") if isinstance(table.get("own"), dict) else {}
    for part in (table, table.get("ppo")):  # version 2 had `peeking` in place of `looking`
        if isinstance(part, dict) and part.pop("peeking", None) == 0:
            part.setdefault("looking", 0)
    return _by_name(_flatten(table) | own)  # which also hides a setting of another algorithm


def overridden(first: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """New rules replace the first's options, and a new limit both of its limits."""
    later = _by_name({name: value for name, value in overrides.items() if value is not None})
    replaced = set(OPTIONS) if "rules" in later else set()
    replaced |= _LIMITS if later.keys() & _LIMITS else set()
    return {name: value for name, value in first.items() if name not in replaced} | later


@contextmanager
def blaming(source: PathLike) -> Iterator[None]:
    try:
        yield
    except TrucError as error:
        raise TrucError(f"{source}: {error}") from None


def _by_name(settings: Mapping[str, Any]) -> dict[str, Any]:
    """However they were typed. One that is not known may be an algorithm's own."""
    known = {normalise(name): name for name in (*_HOMES, *OPTIONS)}
    return {known.get(normalise(name), name): value for name, value in settings.items()}


def _refuse_unknown(settings: Mapping[str, Any], own: Sequence[str]) -> dict[str, Any]:
    known = [*own, *_HOMES, *OPTIONS]
    return {check_choice("setting", name, known): value for name, value in settings.items()}


def named(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With names in place of any code and agents that are objects."""
    names = {n: os.fspath(v) for n, v in settings.items() if isinstance(v, os.PathLike)}
    for name in settings.keys() & {*CODE, *AGENTS} - names.keys():
        if settings[name] is not None:
            names[name] = (code_name if name in CODE else agent_name)(settings[name])
    return {**settings, **names}


def _flatten(table: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings by plain name. Each may stand in its section, or above them all."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        entries = {key: value}
        if isinstance(value, dict) and key != "rules":
            section, entries = check_choice("section", key, [*SECTIONS, "rules"]), value
            for name in (name for name in entries if _HOMES.get(name) != section):
                if name in _HOMES or name in OPTIONS:
                    home = f"in [{_HOMES[name]}]" if _HOMES.get(name) else "above the first section"
                    raise TrucError(f'"{name}" belongs {home}, not in [{section}].')
                nearest = suggest(name, SECTIONS[section].model_fields)
                raise TrucError(f"unknown setting {quoted(name)} in [{section}]. {nearest}")
        for name in flat.keys() & entries.keys():
            raise TrucError(f'"{name}" is set twice.')
        flat |= entries
    return flat


def changed(config: Config, settings: Mapping[str, Any], declared: Declared = None) -> Config:
    """`declared` is the algorithm's, if its own settings are to be changed or checked."""
    ours = own_names(declared)
    changes = _refuse_unknown(named(settings), ours)
    own = config.own | {name: changes.pop(name) for name in ours if name in changes}
    config = config.model_copy(update={"own": {}})
    options = {name: changes.pop(name) for name in OPTIONS if name in changes}
    rules = changes.pop("rules", config.rules)
    rules = Rules.load(from_table(rules) if isinstance(rules, dict) else rules, **options)
    for name in changes.keys() & _NAMED.keys():
        if not (name in ("model", "algorithm") and ":" in str(changes[name])):
            changes[name] = check_choice(name, changes[name], _NAMED[name])
    if changes.keys() & _LIMITS:  # a new limit replaces both of the old ones
        changes = dict.fromkeys(_LIMITS) | changes
    table: dict[str, Any] = {section: {} for section in SECTIONS}
    for name, value in (config.flat() | changes | {"rules": rules}).items():
        (table[_HOMES[name]] if _HOMES[name] else table)[name] = value
    try:
        config = Config(**table)
        if declared is not None and ours:
            shared = {n: v for n, v in config.flat().items() if n in declared.model_fields}
            checked = declared(**{n: v for n, v in shared.items() if n not in ours} | own)
            own = checked.model_dump(mode="json", include=set(ours))
        return config.model_copy(update={"own": own})
    except ValidationError as error:
        raise TrucError(_explain(error.errors()[0])) from None


def _explain(error: Any) -> str:
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "this")
    if error["type"] == "missing":
        return f"the algorithm needs a value for {name}. Give one with --set {name}=VALUE."
    wrong = f"{name} cannot be {quoted(error['input'])}"
    for bound, side in (("ge", "below"), ("le", "above")):
        if bound in error.get("ctx", {}):
            nearest = f"The nearest valid value is {error['ctx'][bound]}."
            return f"{wrong}: that is {side} its range. {nearest}"
    if isinstance(error["input"], list) and name != "checkpoint_steps":
        return f"{wrong}: a run takes one value. `truc compare` trains a run for each."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return f"{wrong}: {reason}."
