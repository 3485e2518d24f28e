"""What a call to train means: its settings, its folder, and all else that the run rests on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from truc_agents.policies.checkpoint import MODELS, Checkpoint, checkpoints_of
from truc_agents.policies.importing import import_code, names_code
from truc_agents.policies.language.naming import LanguageModel
from truc_agents.policies.loading import checkpoint_of, load
from truc_agents.policies.scripted import BUILT_IN
from truc_agents.training.run.folder import CONFIG, is_run, newest_run
from truc_agents.training.run.opponent import COPY
from truc_agents.training.run.resolving import (
    config_of,
    given_settings,
    stored_config,
)
from truc_agents.training.run.settings import AGENTS, Config
from truc_agents.work.fingerprints import fingerprinted
from truc_env.errors import TrucError, normalise
from truc_env.system.files import PathLike, user_path

_FREE = {"callback"}  # a resumed run may have another, or none


def plan(
    file: PathLike | None,
    settings: Mapping[str, Any],
    objects: Mapping[str, Any],
    out: PathLike | None,
    resume: bool,
) -> tuple[Config, Path | None, Checkpoint | None]:
    """A resumed run starts from the config that it stored. With no folder, one is to be made."""
    path = (newest_run() if resume else None) if out is None else user_path(out)
    given = given_settings(file, settings)
    if resume and path is not None and is_run(path):
        stored = stored_config(path / CONFIG)
        require_named(f"{path} was trained with", named_code(stored, agents_to_load(path)), given)
        config = config_of({"callback": None} | given, stored)
        return config, path, None if checkpoints_of(path) else first_weights(config, objects)
    if resume and not given:
        raise TrucError(f"there is no run in {path} to resume.")
    config = config_of(given)
    start = first_weights(config, objects)
    if start is None:
        return config, path, None
    # Its shape stands in for the default one.
    shape: dict[str, Any] = {"width": start.model.width, "depth": start.model.depth}
    if any(given.get(name) and config.flat()[name] != size for name, size in shape.items()):
        sizes = "width = {width} and depth = {depth}".format(**shape)
        raise TrucError(f"to start from {config.start_from}, set {sizes}.")
    if start.model.name in MODELS:
        shape["model"] = start.model.name
    return config_of(shape | given), path, start


def agents_to_load(run: Path) -> Sequence[str]:
    """The settings whose agents a resumed run has to load by their names."""
    if not checkpoints_of(run):
        return AGENTS
    return () if (run / COPY).exists() else ("opponent",)


def named_code(config: Config, agents: Sequence[str] = AGENTS) -> dict[str, str]:
    """The settings that would run code or a language model, if their names were followed."""
    names = {name: config.flat()[name] or "" for name in agents}
    return config.users_code() | {name: text for name, text in names.items() if _runs_code(text)}


def _runs_code(agent: str) -> bool:
    if re.fullmatch(r"\s*bluffer:[\d.]+\s*", agent, re.IGNORECASE):
        return False
    return names_code(agent) or LanguageModel.named(agent) is not None


def require_named(subject: str, code: Mapping[str, str], given: Mapping[str, Any]) -> None:
    for name in (name for name in code if given.get(name) is None and name not in _FREE):
        raise TrucError(
            f"{subject} your own {name}, and a file never makes truc-rl import code. "
            f"Name it again: --{name.replace('_', '-')} {code[name]}"
        )


@contextmanager
def own_parts(
    config: Config, objects: Mapping[str, Any], start: Checkpoint | None
) -> Iterator[dict[str, Any]]:
    """The fingerprints of the user's code and of the first weights, for a run in this block."""
    given = config.flat() | dict(objects)
    parts = {name: import_code(name, given[name]) for name in config.users_code().keys() - _FREE}
    if start is not None:
        parts["start_from"] = start.group("policy")
    with ExitStack() as stack:
        yield {name: stack.enter_context(fingerprinted(parts[name])) for name in sorted(parts)}


@contextmanager
def opponent_part(config: Config, opponent: object) -> Iterator[dict[str, Any]]:
    """The same for its opponent, unless the name says all."""
    if config.opponent is None or normalise(config.opponent) in BUILT_IN:
        yield {}
        return
    with fingerprinted(opponent) as found:
        yield {"opponent": found}


def first_weights(config: Config, objects: Mapping[str, Any]) -> Checkpoint | None:
    if config.start_from is None:
        return None
    given = config.flat() | dict(objects)
    agent = load(given["start_from"], config.rules, model=given["model"], strict=False)
    start = checkpoint_of(agent)
    if start is None:
        raise TrucError(f"start_from needs a trained network, and {config.start_from} is not one.")
    return start
