"""What a call to train means: its settings, its folder, and the weights that it starts from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from truc_agents.policies.checkpoint import MODELS, Checkpoint, checkpoints_of
from truc_agents.policies.loading import checkpoint_of, load_with
from truc_agents.training.run.folder import CONFIG, is_run, newest_run
from truc_agents.training.run.resolving import changed, defaults, given_settings, stored_config
from truc_agents.training.run.settings import Config
from truc_env.errors import TrucError
from truc_env.files import PathLike, user_path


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
        for name, code in stored.users_code().items():
            if name not in given and name != "callback":
                raise TrucError(
                    f"{path} was trained with your own {name}, and a file never makes truc-rl "
                    f"import code. Name it again: --{name.replace('_', '-')} {code}"
                )
        config = changed(stored, {"callback": None} | given)
        return config, path, None if checkpoints_of(path) else _start(config, objects)
    if resume and not given:
        raise TrucError(f"there is no run in {path} to resume.")
    config = changed(defaults(given), given)
    start = _start(config, objects)
    if start is None:
        return config, path, None
    # Its shape stands in for the default one.
    shape: dict[str, Any] = {"width": start.model.width, "depth": start.model.depth}
    if any(given.get(name) and config.flat()[name] != size for name, size in shape.items()):
        sizes = "width = {width} and depth = {depth}".format(**shape)
        raise TrucError(f"to start from {config.start_from}, set {sizes}.")
    if start.model.name in MODELS:
        shape["model"] = start.model.name
    return changed(defaults(shape | given), shape | given), path, start


def _start(config: Config, objects: Mapping[str, Any]) -> Checkpoint | None:
    if config.start_from is None:
        return None
    given = config.flat() | dict(objects)
    start = checkpoint_of(load_with(given["start_from"], config.rules, given["model"]))
    if start is None:
        raise TrucError(f"start_from needs a trained network, and {config.start_from} is not one.")
    return start
