"""From the configs and runs that a user names to the recipes to compare."""

import hashlib
import itertools
import json
import logging
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from truc_agents.policies.checkpoint import latest
from truc_agents.policies.importing import code_name
from truc_agents.policies.loading import agent_name
from truc_agents.storage import contents
from truc_agents.training.run.folder import CONFIG, is_run
from truc_agents.training.run.resolving import (
    blaming,
    changed,
    defaults,
    file_settings,
    overridden,
    stored_config,
)
from truc_agents.training.run.settings import CODE, DEFAULT_MINUTES, Config
from truc_env.errors import TrucError
from truc_env.files import PathLike, user_path
from truc_env.rules import OPTIONS

MAX_RECIPES = 100
_LISTS = ("checkpoint_steps", "stakes", "trumps", "ranks", "suits")  # one value of these is a list
_OF_THE_GAME = ("rules", "episode", *OPTIONS)
_AGENTS = ("opponent", "start_from")

log = logging.getLogger(__name__)

# Settings that are newer than the names of the folders. They count only when they are changed, so
# a comparison still finds the runs that it made before them.
_NEWER = ("peeking", "even_average")


@dataclass
class Recipe:
    """`given` is what to train it with, and `runs` the finished ones that were named, by seed."""

    name: str
    config: Config
    given: dict[str, Any]
    runs: dict[int, Path] = field(default_factory=dict)

    @property
    def game(self) -> str:
        episodes = "single hands" if self.config.episode == "hand" else "matches"
        return f"{self.config.rules.name}, {episodes}"

    @property
    def folder(self) -> str:
        """It changes with the settings, so that runs of an edited config are never mixed."""
        digest = hashlib.sha256(identity(self.config).encode()).hexdigest()[:8]
        words = re.findall(r"[a-z0-9]+", f"{self.config.rules.slug} {self.name}".lower())
        return f"{'-'.join(words)[:80]}-{digest}"


def identity(config: Config) -> str:
    """All that decides how a run turns out, but for its seed."""
    minutes = config.minutes or (None if config.steps else DEFAULT_MINUTES)
    limits = {"seed": None, "steps": config.steps, "minutes": minutes}
    off = Config().fixed()
    settings = {n: v for n, v in config.fixed().items() if n not in _NEWER or v != off[n]}
    return json.dumps(settings | limits, sort_keys=True)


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
    varied = {name: values for name, values in given.items() if _varies(name, values)}
    if "seed" in varied:
        raise TrucError("seed cannot be a list. It is the first seed, and --seeds says how many.")
    for name in (name for name, values in varied.items() if not values):
        raise TrucError(f"the list for {name} is empty.")
    if (count := math.prod(map(len, varied.values()))) > MAX_RECIPES:
        raise TrucError(f"its lists make {count:,} recipes, and the most is {MAX_RECIPES}.")
    for values in itertools.product(*varied.values()):
        chosen = dict(zip(varied, values, strict=True))
        settings = {**given, **chosen}
        named = settings | {
            name: (code_name if name in CODE else agent_name)(settings[name])
            for name in settings.keys() & {*CODE, *_AGENTS}
        }
        config = changed(defaults(named), named)
        shown = [name for name in varied if varied[name][1:] and name not in _OF_THE_GAME]
        labels = [f"{name}={named[name]}" for name in shown]
        yield Recipe(" ".join([stem, *labels]), config, settings)


def _varies(name: str, value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return name not in _LISTS or any(isinstance(each, list | tuple) for each in value)


def of_runs(runs: Sequence[Path]) -> list[Recipe]:
    """Runs that differ only in their seeds are one recipe."""
    recipes: dict[str, Recipe] = {}
    for run in runs:
        config, clock = stored_config(run / CONFIG), latest(run)[1].training
        if not clock["decisions"]:
            raise TrucError(f"{run} has not trained yet. Go on with it by `truc train --resume`.")
        if config.progress(clock["decisions"], clock["seconds"]) < 1:
            log.warning("%s stopped early, after %d decisions.", run, clock["decisions"])
        recipe = recipes.setdefault(identity(config), Recipe("", config, {}))
        if config.seed in recipe.runs:
            raise TrucError(
                f"{recipe.runs[config.seed]} and {run} have the same settings and seed, "
                "so they are not two samples. Leave one out."
            )
        recipe.runs[config.seed] = run
    for recipe in recipes.values():
        recipe.name = _shared_name([run.absolute() for run in recipe.runs.values()])
    return list(recipes.values())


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
    stored = recipe.config.flat() | {"callback": None}
    for name, code in recipe.config.users_code().items():
        if name != "callback" and overrides.get(name) is None:
            raise TrucError(
                f"more seeds of {recipe.name} need your own {name}, and a file never makes "
                f"truc-rl import code. Name it again: --{name.replace('_', '-')} {code}"
            )
        stored[name] = overrides.get(name)
    return {name: value for name, value in stored.items() if value is not None}
