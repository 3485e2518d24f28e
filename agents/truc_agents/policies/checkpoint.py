"""The checkpoint format: one safetensors file that is enough to play, and to train on from."""

import json
import logging
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from truc_agents.policies.slots import output_count
from truc_agents.work.folders import Damaged
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int, check_number, check_version
from truc_env.rules import Rules
from truc_env.rules.options import from_table
from truc_env.system.files import os_errors, read_toml, write_atomically
from truc_env.tables.tables import check_episode
from truc_env.views import observation

VERSION = 3
MAX_WIDTH = 4096
MAX_DEPTH = 8
MAX_SHARPEN = 10
MODELS = ("mlp", "attention")  # that are built in
FOLDER, CONFIG = "checkpoints", "config.toml"  # inside a run folder
_KEY = "truc-rl checkpoint"
_HEADER_SUM = "header_crc32"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    """What a network is built from. `name` is built in, or a user's `module:Class`."""

    name: str
    width: int
    depth: int
    # It is the built-in MLP, and computes just what the sparse kernels do: it plays without torch.
    relu_mlp: bool = True
    sharpen: float = 1.0  # multiplies its logits
    guarded: bool = True  # it makes no `blunders`; agents from before version 3 play as they did


@dataclass(frozen=True)
class Checkpoint:
    """`tensors` holds the agent's weights as "policy.NAME", and whatever the trainer adds.

    The agent was trained for `episode`, in the game of `rules`.
    """

    rules: Rules
    model: Model
    tensors: Mapping[str, Array]
    algorithm: str = "ppo"
    training: Mapping[str, Any] = field(default_factory=dict)
    version: int = VERSION
    episode: str = "match"

    def group(self, name: str) -> dict[str, Array]:
        """The tensors that are named "`name`.REST", by the rest."""
        found = (key.partition(".") for key in self.tensors)
        return {rest: self.tensors[f"{name}.{rest}"] for first, _, rest in found if first == name}

    def agent(self) -> "Checkpoint":
        """Without the state of its training."""
        kept = {n: t for n, t in self.tensors.items() if n.startswith(("policy.", "probe."))}
        clock = {n: v for n, v in self.training.items() if n in ("decisions", "seconds")}
        return Checkpoint(self.rules, self.model, kept, self.algorithm, clock, episode=self.episode)

    def write(self, path: Path) -> None:
        tensors = {name: np.asarray(tensor, order="C") for name, tensor in self.tensors.items()}
        model = self.model
        header = {
            "version": VERSION,
            "observation": observation.VERSION,
            "rules": self.rules.options(),
            "episode": self.episode,
            "model": {n: getattr(model, n) for n in ("name", "relu_mlp", "sharpen", "guarded")},
            "network": {"width": model.width, "depth": model.depth},
            "algorithm": self.algorithm,
            "training": dict(self.training),
            "crc32": _data_sum(tensors),
        }
        header[_HEADER_SUM] = _header_sum(header, tensors)
        write_atomically(path, save(tensors, {_KEY: json.dumps(header)}))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        with os_errors("read", path):
            path.open("rb").close()  # safetensors calls every refusal "no such file"
            try:
                with safe_open(path, "numpy") as file:
                    return _checked(file, path)
            except TrucError as error:
                raise type(error)(f"{path}: {error}") from None
            except (SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
                raise Damaged(f"{path} is cut off, or is not a checkpoint ({error}).") from None


def _checked(file: Any, path: Path) -> Checkpoint:
    """Whatever is wrong with a header is damage, unless its checksum shows that it was meant."""
    text = (file.metadata() or {}).get(_KEY)
    if text is None:
        raise Damaged("this safetensors file is not a truc-rl checkpoint.")
    header = json.loads(text)
    tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    stored_sum = header.pop(_HEADER_SUM, None)
    intact = stored_sum == _header_sum(header, tensors)
    try:
        checkpoint = _parse(header, tensors, path)
    except TrucError as error:
        if intact:
            raise
        raise Damaged(f"{error} Its header may be damaged.") from None
    if not intact and (checkpoint.version > 1 or stored_sum is not None):
        raise Damaged("it is damaged: its header does not match its checksum.")
    if _data_sum(tensors) != header["crc32"]:
        raise Damaged("it is damaged: its weights do not match their checksum.")
    weights = checkpoint.group("policy").values()
    if checkpoint.model.relu_mlp and not all(np.isfinite(t).all() for t in weights):
        raise Damaged("its weights hold NaN or infinity.")
    return checkpoint


def _parse(header: dict[str, Any], tensors: dict[str, Array], path: Path) -> Checkpoint:
    version = check_version("checkpoint", header["version"], VERSION)
    check_version("observation", header["observation"], observation.VERSION)
    if version == 1:
        header = header | {"model": vars(Model("mlp", 0, 0, guarded=False)), "algorithm": "ppo"}
    rules = from_table(header["rules"])
    model = Model(
        str(header["model"]["name"]),
        check_int("the network's width", header["network"]["width"], 1, MAX_WIDTH),
        check_int("the network's depth", header["network"]["depth"], 1, MAX_DEPTH),
        bool(header["model"]["relu_mlp"]),
        check_number("sharpen", header["model"]["sharpen"], 1, MAX_SHARPEN),
        bool(header["model"].get("guarded")),
    )
    if model.relu_mlp:
        sizes = [observation.layout(rules).size, *[model.width] * model.depth, output_count(rules)]
        for n in range(model.depth + 1):
            for part, shape in (("weight", (sizes[n + 1], sizes[n])), ("bias", (sizes[n + 1],))):
                found = tensors[f"policy.{n}.{part}"]
                if (found.shape, found.dtype) != (shape, np.float32):
                    raise TrucError(f"policy.{n}.{part} does not fit the network in the header.")
    training = dict(header["training"])
    episode = check_episode(header["episode"] if version > 2 else _older_episode(training, path))
    return Checkpoint(rules, model, tensors, str(header["algorithm"]), training, version, episode)


def _older_episode(training: Mapping[str, Any], path: Path) -> Any:
    """Before version 3 it was among the settings. A checkpoint that had dropped those is in a run
    folder, whose config has it, unless it is a champion's or an opponent's."""
    settings, config = training.get("settings", {}), path.absolute().parent.parent / CONFIG
    if not settings and path.absolute().parent.name == FOLDER and config.is_file():
        settings = read_toml(config)
    return settings.get("episode", "match")


def _data_sum(tensors: Mapping[str, Array]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].tobytes(), total)
    return total


def _header_sum(header: Mapping[str, Any], tensors: Mapping[str, Array]) -> int:
    listing = [[name, tensors[name].dtype.name, tensors[name].shape] for name in sorted(tensors)]
    return zlib.crc32(json.dumps([header, listing], sort_keys=True).encode())


def checkpoint_path(run: Path, decisions: int) -> Path:
    return run / FOLDER / f"{decisions:012d}.safetensors"


def checkpoints_of(run: Path) -> list[Path]:
    """A run's checkpoints, oldest first. Each is named after its count of decisions."""
    with os_errors("read", run):
        paths = list((run / FOLDER).iterdir()) if (run / FOLDER).is_dir() else []
    ours = (path for path in paths if re.fullmatch(r"[0-9]+\.safetensors", path.name))
    return sorted(ours, key=lambda path: int(path.stem))


def latest(
    run: Path, check: Callable[[Checkpoint], None] = lambda checkpoint: None
) -> tuple[Path, Checkpoint]:
    """A run's newest checkpoint that is whole. `check` may find more that is `Damaged`."""
    paths = checkpoints_of(run)
    for path in reversed(paths):
        try:
            checkpoint = Checkpoint.read(path)
            # Format 1 has no checksum of its header, but the file's name repeats one figure.
            decisions = checkpoint.training.get("decisions")
            unchecked = checkpoint.version == 1 and "settings" in checkpoint.training
            if unchecked and decisions != int(path.stem):
                raise Damaged(f"{path} is damaged: its header counts {decisions} decisions.")
            check(checkpoint)
            return path, checkpoint
        except Damaged as error:
            if path == paths[0]:
                raise Damaged(f"{run} has no checkpoint that is whole. {error}") from None
            log.warning("%s Falling back to the checkpoint before it.", error)
    raise TrucError(f"{run} has no checkpoint yet.")
