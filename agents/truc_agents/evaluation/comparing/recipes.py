"""From the configs and runs that a user names to the recipes to compare."""

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from truc_agents.policies.checkpoint import latest
from truc_agents.policies.loading import load
from truc_agents.training.run.declared import declared_by
from truc_agents.training.run.folder import CONFIG, is_run
from truc_agents.training.run.planning import (
    first_weights,
    named_code,
    opponent_part,
    own_parts,
    require_named,
)
from truc_agents.training.run.resolving import (
    blaming,
    config_of,
    file_settings,
    named,
    overridden,
    stored_config,
)
from truc_agents.training.run.settings import AGENTS, CODE, DEFAULT_MINUTES, Config
from truc_agents.work.folders import basis_of, contents
from truc_env.errors import TrucError
from truc_env.rules import OPTIONS
from truc_env.system.files import PathLike, user_path

MAX_RECIPES = 100
_LISTS = ("checkpoint_steps", "stakes", "trumps", "ranks", "suits")  # one value of these is a list
_OF_THE_GAME = ("rules", "episode", *OPTIONS)

# Settings that are newer than the names of the folders. They count only when they are changed, so
# a comparison still finds the runs that it made before them.
_NEWER = ("growing", "by_stake", "looking", "blind_barrier", "even_average")


@dataclass
class Recipe:
    """`given` is what to train it with, and `runs` the ones that were named, by seed. `basis` has
    the fingerprints of its code and agents. One that is not `whole` takes no more seeds."""

    name: str
    config: Config
    given: dict[str, Any]
    runs: dict[int, Path] = field(default_factory=dict)
    basis: dict[str, Any] = field(default_factory=dict)
    whole: bool = True

    @property
    def game(self) -> str:
        episodes = "single hands" if self.config.episode == "hand" else "matches"
        return f"{self.config.rules.name}, {episodes}"

    @property
    def folder(self) -> str:
        """It changes with the settings and the basis, so that unlike runs are never mixed."""
        basis = json.dumps(self.basis, sort_keys=True) if self.basis else ""
        digest = hashlib.sha256(f"{identity(self.config)}{basis}".encode()).hexdigest()[:8]
        words = re.findall(r"[a-z0-9]+", f"{self.config.rules.slug} {self.name}".lower())
        return f"{'-'.join(words)[:80]}-{digest}"


def identity(config: Config) -> str:
    """All that decides how a run turns out, but for its seed."""
    minutes = config.minutes or (None if config.steps else DEFAULT_MINUTES)
    limits = {"seed": None, "steps": config.steps, "minutes": minutes}
    off = Config().fixed()
    settings = {n: v for n, v in config.fixed().items() if n not in _NEWER or v != off[n]}
    return json.dumps(settings | limits, sort_keys=True)


@contextmanager
def basis_now(config: Config, given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The fingerprints that a run would record, if it began now with these settings."""
    objects = {name: given[name] for name in given.keys() & {*CODE, *AGENTS}}
    opponent, model = objects.get("opponent"), objects.get("model", config.model)
    if opponent is not None:
        opponent = load(opponent, config.rules, model=model, episode=config.episode, strict=False)
    with (
        own_parts(config, objects, first_weights(config, objects)) as parts,
        opponent_part(config, opponent) as more,
    ):
        yield parts | more


def sort_sources(sources: Sequence[PathLike]) -> tuple[list[Path], list[Path]]:
    """The configs, and the runs. A folder of runs stands for them all."""
    configs, runs = [], []
    for path in map(user_path, sources):
        if not path.is_dir():
            configs.append(path)
        elif is_run(path):
            runs.append(path)
        elif inside := sorted(each for each in contents(path) if each.is_dir() and is_run(each)):
            runs += inside
        else:
            raise TrucError(f"{path} is not a run, and holds none. Name configs or run folders.")
    return configs, runs


def of_config(file: Path, overrides: Mapping[str, Any]) -> list[Recipe]:
    """A recipe for each combination of the values in its lists."""
    given = overridden(file_settings(file), overrides)
    with blaming(file):
        return list(_combinations(file.stem, given))


def _combinations(stem: str, given: Mapping[str, Any]) -> Iterator[Recipe]:
    lists = {*_LISTS, *_own_lists(given.get("algorithm"))}
    varied = {name: values for name, values in given.items() if _varies(name in lists, values)}
    if "seed" in varied:
        raise TrucError("seed cannot be a list. It is the first seed, and --seeds says how many.")
    for name in (name for name, values in varied.items() if not values):
        raise TrucError(f"the list for {name} is empty.")
    if (count := math.prod(map(len, varied.values()))) > MAX_RECIPES:
        raise TrucError(f"its lists make {count:,} recipes, and the most is {MAX_RECIPES}.")
    for values in itertools.product(*varied.values()):
        chosen = dict(zip(varied, values, strict=True))
        settings = {**given, **chosen}
        names, config = named(settings), config_of(settings)
        shown = [name for name in varied if varied[name][1:] and name not in _OF_THE_GAME]
        labels = [f"{name}={names[name]}" for name in shown]
        yield Recipe(" ".join([stem, *labels]), config, settings)


def _own_lists(algorithms: Any) -> Iterator[str]:
    """The settings of these algorithms of which one value is a list."""
    for algorithm in algorithms if isinstance(algorithms, list | tuple) else [algorithms]:
        declared = declared_by(algorithm)
        for name, each in declared.model_fields.items() if declared else ():
            if (get_origin(each.annotation) or each.annotation) in (list, tuple):
                yield name


def _varies(is_list: bool, value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return not is_list or any(isinstance(each, list | tuple) for each in value)


def of_runs(runs: Sequence[Path]) -> list[Recipe]:
    """Runs that differ only in their seeds are one recipe. One that is not of the length that its
    settings ask for stands apart."""
    recipes: dict[tuple[str, str, str], Recipe] = {}
    for run in runs:
        config, clock = stored_config(run / CONFIG), latest(run)[1].training
        if not clock["decisions"]:
            raise TrucError(f"{run} has not trained yet. Go on with it by `truc train --resume`.")
        basis, whole = basis_of(run), _is_whole(config, clock)
        length = "" if whole else f" (stopped at {clock['decisions']:,} decisions)"
        key = identity(config), json.dumps(basis, sort_keys=True), length
        recipe = recipes.setdefault(key, Recipe(length, config, {}, {}, basis, whole))
        if config.seed in recipe.runs:
            raise TrucError(
                f"{recipe.runs[config.seed]} and {run} have the same settings and seed, "
                "so they are not two samples. Leave one out."
            )
        recipe.runs[config.seed] = run
    for recipe in recipes.values():
        recipe.name = _shared_name([run.absolute() for run in recipe.runs.values()]) + recipe.name
    return list(recipes.values())


def _is_whole(config: Config, clock: Mapping[str, Any]) -> bool:
    """A run ends within an update of its limit, unless it was stopped or the limit was lowered."""
    decisions = clock["decisions"]
    before = decisions - 2 * decisions // clock.get("updates", 1)
    return config.progress(decisions, clock["seconds"]) >= 1 > config.progress(before, 0)


def _shared_name(runs: Sequence[Path]) -> str:
    """
    >>> _shared_name([Path("a/ppo-0"), Path("a/ppo-1")]), _shared_name([Path("a/seed-0")])
    ('ppo', 'a')
    """
    shared = os.path.commonprefix([run.name for run in runs])  # noqa: RUF071
    if len(runs) > 1 or re.fullmatch(r"seed.?\d+", shared):
        shared = re.sub(r"[-_. ]*(seed)?[-_. ]*\d*$", "", shared)
    return shared or runs[0].parent.name


def train_like(recipe: Recipe, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The settings for one more seed of a finished run."""
    code = named_code(recipe.config)
    require_named(f"more seeds of {recipe.name} need", code, overrides)
    stored = recipe.config.flat() | {name: overrides.get(name) for name in code}
    return {name: value for name, value in stored.items() if value is not None}
