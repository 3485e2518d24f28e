"""All that an algorithm and its hooks hold, into plain data and back.

No object is ever made from a name in a file. Plain data, containers and networks of the run's
model are made anew. Any other object must have been in the same place when the run began, and
gets its attributes back. One that cannot be looked into is left as it is made, and is `lost` if
it has changed since.
"""

import enum
import json
import pickle
import random
import re
import zlib
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from truc_agents.policies.importing import code_name
from truc_agents.policies.networks.building import array_of
from truc_agents.training.algorithms.base import Algorithm
from truc_env.engine.state import Array
from truc_env.system.introspection import OURS, attributes_of, closure_of, is_users

_PLAIN = (type(None), bool, int, float, str)
_KINDS = (list, tuple, set, frozenset, deque, dict, OrderedDict, Counter)
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in _KINDS}
_MUTABLE = (list, set, deque, dict)
_ATTRIBUTE = re.compile(r"(?!network)(\w+)\.(?:_modules\['(\w+)'\]|(\w+))")  # of a root, by path
_MODULES_OWN = vars(nn.Module()).keys()
# How to get each random generator's state, and how to set it.
_GENERATORS: dict[type, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    np.random.Generator: (
        lambda rng: rng.bit_generator.state,
        lambda rng, state: setattr(rng.bit_generator, "state", state),
    ),
    np.random.RandomState: (np.random.RandomState.get_state, np.random.RandomState.set_state),
    random.Random: (random.Random.getstate, random.Random.setstate),
    torch.Generator: (torch.Generator.get_state, torch.Generator.set_state),
}


class Attributes:
    """Make it while the algorithm is new. `hooks` are the user's, by their settings' names."""

    def __init__(self, algorithm: Algorithm, hooks: Mapping[str, Any]) -> None:
        self._algorithm, self._roots = algorithm, {"self": algorithm, **hooks}
        self._functions = [each for root in self._roots.values() for each in _functions_of(root)]
        self._first = _Packer(algorithm, None).walk(self._held()).found

    def _held(self) -> dict[str, Any]:
        variables = {f"the variables of {f.__qualname__}": _variables(f) for f in self._functions}
        return self._roots | {name: found for name, found in variables.items() if found}

    def pack(self) -> tuple[dict[str, Array], list[str]]:
        """Tensors to store beside the algorithm's `state.*`, and the names of what is lost."""
        packer = _Packer(self._algorithm, self._first).walk(self._held())
        tree = np.frombuffer(json.dumps(packer.tree).encode(), np.uint8)
        return {"held.tree": tree, **packer.tensors}, sorted(packer.lost)

    def unpack(self, tensors: Mapping[str, Array]) -> None:
        unpacker, held = _Unpacker(self._algorithm, tensors), self._held()
        for name, node in json.loads(tensors["held.tree"].tobytes()).items():
            unpacker.unpack(node, held[name])
        for function in self._functions:
            cells = dict(
                zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            )
            stored = held.get(f"the variables of {function.__qualname__}", {})
            for name in _variables(function).keys() & stored.keys():
                if name in cells:
                    cells[name].cell_contents = stored[name]
                else:
                    function.__globals__[name] = stored[name]


def _functions_of(root: object) -> list[FunctionType]:
    """A user's function, or the methods of a user's classes."""
    members = [root, *(each for kind in type(root).__mro__ for each in vars(kind).values())]
    return [f for f in members if isinstance(f, FunctionType) and is_users(f.__module__)]


def _variables(function: FunctionType) -> dict[str, Any]:
    """The data that it names outside itself, in its module or its closure."""
    scope = function.__globals__
    named = {name: scope[name] for name in function.__code__.co_names if name in scope}
    data = (*_PLAIN, *_KINDS, *_GENERATORS, np.ndarray, Tensor)
    return {name: v for name, v in (named | closure_of(function)).items() if type(v) in data}


class _Packer:
    """A value becomes itself if it is plain, and else `[kind, contents]`."""

    def __init__(
        self, algorithm: Algorithm, first: Mapping[str, tuple[Any, object]] | None
    ) -> None:
        self._policy, self._first = algorithm.policy, first
        self._stored = {
            id(t): f"state.{n}" for n, t in algorithm.state_dict(keep_vars=True).items()
        }
        self._seen: dict[int, tuple[int, object]] = {}
        self._name = ""
        self.tensors: dict[str, Array] = {}
        self.found: dict[str, tuple[Any, object]] = {}  # by path: each object, and its mark
        self.lost: set[str] = set()

    def walk(self, roots: Mapping[str, Any]) -> "_Packer":
        self.tree: dict[str, Any] = {}
        for name, root in roots.items():
            self._name = name
            self.tree[name] = self._pack(root, name)
        return self

    def _pack(self, value: Any, path: str) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._seen:
            return ["same", self._seen[id(value)][0]]
        if attribute := _ATTRIBUTE.fullmatch(path):
            self._name = f"{attribute[1]}.{attribute[2] or attribute[3]}"
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return ["number", [value.dtype.name, value.item()]]
        if type(value) in (tuple, frozenset):
            return [type(value).__name__, self._items(value, path)]
        if _is_like(value, self._policy):
            self._see(value)
            return ["network", self._parts(value, "network")]  # all have the same places
        if (array := array_of(value)) is not None:
            if isinstance(value, nn.Parameter) and not self._was_there(value, path):
                return self._lose()
            key = self._stored.get(id(value)) or f"held.{len(self.tensors)}"
            if key.startswith("held."):
                self.tensors[key] = array
            self._see(value)
            return ["tensor", [key, value.is_cpu]] if isinstance(value, Tensor) else ["array", key]
        if type(value) in _KINDS or (isinstance(value, _MUTABLE) and self._was_there(value, path)):
            self._see(value)
            limit = getattr(value, "maxlen", None)
            return ["container", [type(value).__name__, limit, self._items(value, path)]]
        if type(value) in _GENERATORS and self._was_there(value, path):
            self._see(value)
            return ["generator", self._pack(_GENERATORS[type(value)][0](value), f"{path}()")]
        if not _is_open(value):
            return ["kept", None] if self._was_there(value, path, _mark(value)) else self._lose()
        if not self._was_there(value, path):
            return self._lose()
        self._see(value)
        return ["object", self._parts(value, path)]

    def _items(self, container: Any, path: str) -> list[Any]:
        packed = [self._pack(item, f"{path}<{n}>") for n, item in enumerate(container)]
        if not isinstance(container, dict):
            return packed
        return [
            [key, self._pack(item, f"{path}[{key if type(key) in _PLAIN else n!r}]")]
            for n, (key, item) in enumerate(zip(packed, container.values(), strict=True))
        ]

    def _parts(self, value: Any, path: str) -> dict[str, Any]:
        return {name: self._pack(part, f"{path}.{name}") for name, part in _parts_of(value).items()}

    def _see(self, value: object) -> None:
        self._seen[id(value)] = len(self._seen), value  # kept, so that no other gets its id

    def _was_there(self, value: object, path: str, mark: object = None) -> bool:
        """Whether a new run has such an object in this place."""
        mark = type(value).__qualname__, mark
        self.found[path] = value, mark
        return self._first is None or (path in self._first and self._first[path][1] == mark)

    def _lose(self) -> list[Any]:
        self.lost.add(self._name)
        return ["kept", None]


class _Unpacker:
    """It fills in the objects that are now in the same places, as others may refer to them."""

    def __init__(self, algorithm: Algorithm, tensors: Mapping[str, Array]) -> None:
        self._trainer, self._policy, self._tensors = algorithm.trainer, algorithm.policy, tensors
        self._made: list[Any] = []
        self._taken: set[int] = set()

    def unpack(self, node: Any, now: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, contents = node
        if kind == "kept":
            return now
        if kind == "same":
            return self._made[contents]
        if kind == "number":
            return np.dtype(contents[0]).type(contents[1])
        if kind in ("tuple", "frozenset"):
            return _CONTAINERS[kind](self._items(contents, now))
        now = None if id(now) in self._taken else now
        if kind == "array":
            return self._take(np.array(self._tensors[contents]))
        if kind == "tensor":
            return self._take(self._tensor(now, *contents))
        if kind == "container":
            return self._container(now, *contents)
        if kind == "network" and type(now).__qualname__ != type(self._policy).__qualname__:
            now = self._trainer.network()
        if now is None:
            raise RuntimeError("an object that was stored has no place")
        self._take(now)
        if kind == "generator":
            _GENERATORS[type(now)][1](now, self.unpack(contents, None))
            return now
        before = _parts_of(now)
        for name, part in contents.items():
            object.__setattr__(now, name, self.unpack(part, before.get(name)))
        return now

    def _take(self, value: Any) -> Any:
        self._made.append(value)
        self._taken.add(id(value))
        return value

    def _tensor(self, now: Any, key: str, on_cpu: bool) -> Tensor:
        tensor = torch.tensor(self._tensors[key], device="cpu" if on_cpu else self._trainer.device)
        learns = isinstance(now, Tensor) and now.requires_grad and now.is_leaf
        if learns or isinstance(now, nn.Parameter):
            now.detach().copy_(tensor.view_as(now))
            return now
        return tensor

    def _container(self, now: Any, name: str, limit: int | None, items: list[Any]) -> Any:
        if type(now).__name__ != name:
            now = deque(maxlen=limit) if name == "deque" else _CONTAINERS[name]()
        self._take(now)
        if not isinstance(now, dict):
            unpacked = self._items(items, now)
            now.clear()
            (now.update if isinstance(now, set) else now.extend)(unpacked)
            return now
        keys, before = self._items([key for key, _ in items], now), dict(now)
        now.clear()
        for key, (_, item) in zip(keys, items, strict=True):
            now[key] = self.unpack(item, before.get(key))
        return now

    def _items(self, items: list[Any], now: Any) -> list[Any]:
        before = iter(list(now) if isinstance(now, _KINDS) else ())
        return [self.unpack(item, next(before, None)) for item in items]


def _is_like(value: object, network: nn.Module) -> bool:
    def shapes(module: Any) -> list[torch.Size]:
        return [parameter.shape for parameter in module.parameters()]

    return type(value).__qualname__ == type(network).__qualname__ and shapes(value) == shapes(
        network
    )


def _is_open(value: object) -> bool:
    """Whether its attributes are all that it holds."""
    own = is_users(type(value).__module__) and not isinstance(value, (type, enum.Enum, *_KINDS))
    return own or isinstance(value, nn.Module | Optimizer | LRScheduler)


def _parts_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Optimizer):
        return {"param_groups": value.param_groups, "state": value.state}
    own = [kind for kind in type(value).__mro__[::-1] if is_users(kind.__module__)]
    members = {name: each for kind in own for name, each in vars(kind).items() if name[0] != "_"}
    parts = {name: each for name, each in members.items() if isinstance(each, _MUTABLE)}
    parts |= attributes_of(value)
    if not isinstance(value, nn.Module):
        return parts
    added = [name for name in parts if name not in _MODULES_OWN]
    names = ["_parameters", "_buffers", "_modules"]
    return {n: parts[n] for n in (names + added if own or isinstance(value, Algorithm) else names)}


def _mark(value: object) -> object:
    """What tells that an object has changed. A pickle is only summed, and is never stored."""
    if callable(value):
        return code_name(value)
    if not type(value).__module__.startswith(OURS):
        with suppress(Exception):  # such as an open file, which a new run opens again
            return zlib.crc32(pickle.dumps(value))
    return id(value)
