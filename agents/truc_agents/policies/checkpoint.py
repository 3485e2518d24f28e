"""The checkpoint format: one safetensors file that is enough to play, and to train on from."""

import json
import logging
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from truc_agents.policies.neural import NeuralPolicy
from truc_agents.policies.slots import output_count
from truc_agents.storage import Damaged
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_int, check_version
from truc_env.files import os_errors, write_atomically
from truc_env.rules import Rules
from truc_env.rules.options import from_table
from truc_env.views import observation

VERSION = 1
MAX_WIDTH = 4096
MAX_DEPTH = 8
FOLDER = "checkpoints"  # inside a run folder
_KEY = "truc-rl checkpoint"

log = logging.getLogger(__name__)


def _layer_sizes(rules: Rules, width: int, depth: int) -> list[int]:
    return [observation.layout(rules).size, *[width] * depth, output_count(rules)]


@dataclass(frozen=True)
class Checkpoint:
    """`tensors` holds "policy.N.weight" and "policy.N.bias", and whatever the trainer adds."""

    rules: Rules
    width: int
    depth: int
    tensors: Mapping[str, Array]
    training: Mapping[str, Any] = field(default_factory=dict)

    def policy(self) -> NeuralPolicy:
        names = (f"policy.{n}.{part}" for n in range(self.depth + 1) for part in ("weight", "bias"))
        return NeuralPolicy(self.rules, [self.tensors[name] for name in names])

    def write(self, path: Path) -> None:
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in self.tensors.items()}
        header = {
            "version": VERSION,
            "observation": observation.VERSION,
            "rules": self.rules.options(),
            "network": {"width": self.width, "depth": self.depth},
            "training": dict(self.training),
            "crc32": _checksum(tensors),
        }
        write_atomically(path, save(tensors, {_KEY: json.dumps(header)}))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        with os_errors("read", path):
            try:
                with safe_open(path, "numpy") as file:
                    return cls._parse(file)
            except TrucError as error:
                raise type(error)(f"{path}: {error}") from None
            except (SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
                raise Damaged(f"{path} is cut off, or is not a checkpoint ({error}).") from None

    @classmethod
    def _parse(cls, file: Any) -> "Checkpoint":
        text = (file.metadata() or {}).get(_KEY)
        if text is None:
            raise Damaged("this safetensors file is not a truc-rl checkpoint.")
        header = json.loads(text)
        check_version("checkpoint", header["version"], VERSION)
        check_version("observation", header["observation"], observation.VERSION)
        rules = from_table(header["rules"])
        width = check_int("the network's width", header["network"]["width"], 1, MAX_WIDTH)
        depth = check_int("the network's depth", header["network"]["depth"], 1, MAX_DEPTH)
        sizes = _layer_sizes(rules, width, depth)
        for n in range(depth + 1):
            for part, shape in (("weight", [sizes[n + 1], sizes[n]]), ("bias", [sizes[n + 1]])):
                found = file.get_slice(f"policy.{n}.{part}")
                if (found.get_shape(), found.get_dtype()) != (shape, "F32"):
                    raise Damaged(f"policy.{n}.{part} does not fit the network in the header.")
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(tensors) != header["crc32"]:
            raise Damaged("it is damaged: its weights do not match their checksum.")
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise Damaged("its weights hold NaN or infinity.")
        return cls(rules, width, depth, tensors, dict(header["training"]))


def _checksum(tensors: Mapping[str, Array]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].tobytes(), total)
    return total


def checkpoint_path(run: Path, decisions: int) -> Path:
    return run / FOLDER / f"{decisions:012d}.safetensors"


def checkpoints_of(run: Path) -> list[Path]:
    """A run's checkpoints, oldest first. Each is named after its count of decisions."""
    paths = (run / FOLDER).glob("*.safetensors")
    return sorted((p for p in paths if re.fullmatch("[0-9]+", p.stem)), key=lambda p: int(p.stem))


def latest(run: Path) -> tuple[Path, Checkpoint]:
    """A run's newest checkpoint that is whole."""
    paths = checkpoints_of(run)
    for path in reversed(paths):
        try:
            return path, Checkpoint.read(path)
        except Damaged as error:
            if path == paths[0]:
                raise Damaged(f"{run} has no checkpoint that is whole. {error}") from None
            log.warning("%s Falling back to the checkpoint before it.", error)
    raise TrucError(f"{run} has no checkpoint yet.")
