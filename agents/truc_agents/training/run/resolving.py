"""From the defaults, a file and keywords to a run's settings."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from truc_agents.policies.checkpoint import MODELS
from truc_agents.training.run.settings import (
    ALGORITHM_DEFAULTS,
    ALGORITHMS,
    SECTIONS,
    TEAM_DEFAULTS,
    VERSION,
    Config,
    settings,
)
from truc_env.errors import TrucError, check_choice, check_version, quoted, suggest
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
_ADAM_RATE = 0.003


def resolve(file: PathLike | None, overrides: Mapping[str, Any]) -> Config:
    """The defaults, then a TOML file, then `overrides` by plain name."""
    given = given_settings(file, overrides)
    return changed(defaults(given), given)


def stored_config(file: PathLike) -> Config:
    """The config that a run wrote. A setting that is newer than the run is off."""
    return changed(Config(), given_settings(file, {}))


def defaults(given: Mapping[str, Any]) -> Config:
    """The defaults that go with some settings: they depend on the game, algorithm and optimiser."""
    plain = changed(Config(), given)
    self_playing_teams = plain.rules.players > 2 and plain.opponent is None
    usual = dict(TEAM_DEFAULTS) if self_playing_teams else {}
    usual = dict(ALGORITHM_DEFAULTS.get(plain.algorithm, usual))
    if plain.optimiser == "adam":
        usual["learning_rate"] = _ADAM_RATE
    return changed(Config(), usual)


def given_settings(file: PathLike | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """What the user has set, by plain name."""
    if file is None:
        return overridden({}, overrides)
    first = file_settings(file)
    with blaming(file):
        changed(Config(), first)
    return overridden(first, overrides)


def file_settings(file: PathLike) -> dict[str, Any]:
    """A file's settings by plain name. Their values are not yet checked."""
    table = read_toml(file)
    with blaming(file):
        check_version("config", table.pop("version", 1), VERSION)
        return _by_name(_flatten(table))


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
    return {check_choice("setting", name, [*_HOMES, *OPTIONS]): v for name, v in settings.items()}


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


def changed(config: Config, settings: Mapping[str, Any]) -> Config:
    changes = {n: os.fspath(v) if isinstance(v, os.PathLike) else v for n, v in settings.items()}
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
        return Config(**table)
    except ValidationError as error:
        raise TrucError(_explain(error.errors()[0])) from None


def _explain(error: Any) -> str:
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "this")
    wrong = f"{name} cannot be {quoted(error['input'])}"
    for bound, side in (("ge", "below"), ("le", "above")):
        if bound in error.get("ctx", {}):
            nearest = f"The nearest valid value is {error['ctx'][bound]}."
            return f"{wrong}: that is {side} its range. {nearest}"
    if isinstance(error["input"], list) and name != "checkpoint_steps":
        return f"{wrong}: a run takes one value. `truc compare` trains a run for each."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return f"{wrong}: {reason}."
