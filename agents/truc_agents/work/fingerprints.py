"""Fingerprints of agents and of users' code, which are the same in any process.

A fingerprint covers all that an object holds and, for a user's own functions and classes, their
bytecode and all that it names, in whichever of the user's modules. So it is of the code that is
loaded, whatever has become of the file, and comments and unused functions do not count. A
library's code counts by its name. An object with a method `rests_on()` counts as what that gives.
"""

import dis
import enum
import functools
import hashlib
import importlib.util
import inspect
import os
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from truc_env.agents.policy import ask, sample
from truc_env.rules import Rules
from truc_env.rules.constants import FOLD
from truc_env.system.introspection import OURS, attributes_of, closure_of, is_users, is_users_file
from truc_env.tables.tables import Tables, table_seeds
from truc_env.views import Views

_PLAIN = (str, bytes, int, float, complex, range, slice, PurePath, enum.Enum, type(None))
_LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_READS = ("open", "environ", "getenv")
_PROBES = 64

# From the fingerprint of an object that was changed by being used, to its first one.
_BEFORE_USE: dict[str, str] = {}


def fingerprint(thing: object) -> str:
    """
    >>> fingerprint({"rate": 0.1}) == fingerprint({"rate": 0.1}) != fingerprint({"rate": 0.2})
    True
    """
    return _Walk(thing).digest


@contextmanager
def fingerprinted(thing: Any, rules: Rules | None = None) -> Iterator[dict[str, Any]]:
    """Gives what a work folder records of an agent or a function, for a block that uses it.

    If that use changes the object, as by counting its calls, it keeps its first fingerprint. A
    policy that may read what no fingerprint shows, such as a file, is also asked about some
    views of `rules`.
    """
    walk = _Walk(thing)
    found: dict[str, Any] = {"fingerprint": walk.digest}
    try:
        if walk.hidden and rules is not None and hasattr(thing, "probabilities"):
            with suppress(Exception):  # it need not know these views, which it may never meet
                found |= _play_of(thing, rules)
        yield found
    finally:
        if (after := fingerprint(thing)) != walk.digest:
            _BEFORE_USE[after] = walk.digest


def _play_of(policy: Any, rules: Rules) -> dict[str, float]:
    """A weighted sum of its probabilities, unless they vary from call to call."""
    views = probe_views(rules, _PROBES)
    first, again = ask(policy, views), ask(policy, views)
    total = float((first * np.random.default_rng(0).random(first.shape)).sum())
    return {"plays": total} if np.allclose(first, again, atol=1e-6) else {}


class _Walk:
    """Hashes all that an object holds. `hidden` says that the `digest` may miss something: it met
    a library's object, or a sign that a file or the environment is read."""

    def __init__(self, thing: object) -> None:
        self.hidden = False
        total, waiting, seen = hashlib.sha256(), deque([thing]), dict[int, tuple[int, object]]()
        while waiting:
            item = waiting.popleft()
            if isinstance(item, _PLAIN):
                if isinstance(item, str | PurePath):
                    self.hidden |= item in _READS or os.path.exists(item)  # noqa: PTH110
                total.update(f"{item!r},".encode())
            elif isinstance(item, np.ndarray | np.generic) and not item.dtype.hasobject:
                total.update(f"{item.dtype}{item.shape}".encode() + item.tobytes())
            elif id(item) in seen and not isinstance(item, tuple | frozenset):
                total.update(f"again {seen[id(item)][0]},".encode())
            else:
                seen[id(item)] = len(seen), item  # kept, so that no later object gets its id
                parts = self._parts(item)
                total.update(f"{len(parts)} parts,".encode())
                waiting.extend(parts)
        digest = total.hexdigest()[:16]
        self.digest = _BEFORE_USE.get(digest, digest)

    def _parts(self, item: Any) -> list[Any]:
        kind = type(item)
        if isinstance(item, type | ModuleType | FunctionType):
            return _code_parts(item)
        if hasattr(kind, "rests_on"):
            return [item.rests_on()]
        if isinstance(item, Rules):
            return [item.differences(Rules())]
        own = [kind, _attributes(item)] if is_users(kind.__module__) else []
        if isinstance(item, Mapping) and item is not os.environ:
            return [*own, *sorted(item.items(), key=lambda entry: repr(entry[0]))]
        if isinstance(item, list | tuple | deque):
            return [*own, *item]
        if isinstance(item, set | frozenset):
            return [*own, *sorted(item, key=repr)]
        return own or self._library_parts(item)

    def _library_parts(self, item: Any) -> list[Any]:
        kind = type(item)
        if isinstance(item, MethodType):
            return [item.__func__, item.__self__]
        if isinstance(item, functools.partial):
            return [item.func, item.args, item.keywords]
        if isinstance(item, property):
            return [item.fget]
        if isinstance(item, functools.cached_property):
            return [item.func]
        if isinstance(item, np.ndarray):
            return [item.tolist()]
        if wrapped := inspect.getattr_static(item, "__wrapped__", None):
            return [item.__func__ if isinstance(item, staticmethod | classmethod) else wrapped]
        if _is_torch(item, "Tensor"):
            tensor = item.detach().cpu().to_dense()
            plain = tensor.dequantize() if tensor.is_quantized else tensor
            return [(plain.float() if plain.is_floating_point() else plain).numpy()]
        if _is_torch(item, "OptimizedModule"):  # from torch.compile, which adds its own addresses
            return list(item.children())
        if _is_torch(item, "ScriptModule"):
            return [item.state_dict()]
        ours = kind.__module__.startswith(OURS)
        if ours or _is_torch(item, "Module") or isinstance(item, Namespace | SimpleNamespace):
            return [kind, _attributes(item)]
        if inspect.isbuiltin(item) or isinstance(item, np.ufunc):
            return [item.__name__]
        # Its state may differ in every process. What counts is any network in it and, if it is
        # called as a language model is, its public settings.
        self.hidden = True
        held = getattr(item, "__dict__", {})
        counted = (n for n, v in held.items() if _is_torch(v, "Module") or _is_setting(item, n, v))
        return [kind, {name: held[name] for name in counted}]


def _is_setting(item: object, name: str, value: object) -> bool:
    public = not name.startswith("_") and "key" not in name
    return callable(item) and public and isinstance(value, (*_PLAIN, dict))


def _is_torch(item: object, name: str) -> bool:
    """Without importing torch."""
    bases = type(item).__mro__
    return any(b.__name__ == name and b.__module__.split(".")[0] == "torch" for b in bases)


def _attributes(item: object) -> dict[str, Any]:
    """An object's own, but for those that only repeat its class's."""
    found = attributes_of(item)
    if _is_torch(item, "Module"):  # torch numbers its hooks from the start of the process
        found = {n: v for n, v in found.items() if not (n.startswith("_") and "_hook" in n)}
    return {n: v for n, v in found.items() if v is not getattr(type(item), n, ...)}


def _code_parts(item: Any) -> list[Any]:
    if isinstance(item, ModuleType):
        return [_members(item)] if is_users(item.__name__) else [item.__name__]
    if isinstance(item, type):
        own = is_users(item.__module__)
        return [item.__bases__, _members(item)] if own else [item.__qualname__]
    cells = closure_of(item)
    if not is_users(item.__globals__.get("__name__")):
        wrapped = [each for each in cells.values() if isinstance(each, FunctionType)]
        ours = str(item.__globals__.get("__name__")).startswith(OURS)
        return [item.__qualname__, getattr(item, "__wrapped__", None), cells if ours else wrapped]
    return [item.__defaults__, item.__kwdefaults__, *_steps(item.__code__, item.__globals__, cells)]


def _members(item: type | ModuleType) -> dict[str, Any]:
    """Without those that Python adds for its own use."""
    found = vars(item).items()
    return {n: v for n, v in found if not n.startswith(("__", "_abc_")) or inspect.isfunction(v)}


def _steps(code: CodeType, names: dict[str, Any], cells: Mapping[str, Any]) -> Iterator[Any]:
    """A function's instructions, and all that they load."""
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("NOP", "EXTENDED_ARG")]
    for at, step in enumerate(steps):
        yield step.opname
        if isinstance(step.argval, CodeType):
            yield from _steps(step.argval, names, cells)
        elif step.opname == "IMPORT_NAME":
            yield _imported(step.argval, names, steps[at - 1].argval, steps[at - 2].argval)
        else:
            yield step.argval
        scope = {"LOAD_GLOBAL": names, "LOAD_NAME": names, "LOAD_DEREF": cells}.get(step.opname)
        if scope is not None and step.argval in scope and step.argval != "__name__":
            value = scope[step.argval]
            for then in steps[at + 1 :]:  # of `args.rate`, only the rate counts
                held = getattr(value, "__dict__", {})
                if then.opname not in _LOADS_ATTRIBUTE or then.argval not in held:
                    break
                if isinstance(value, type) or _is_library(value):
                    break
                value = held[then.argval]
            yield value


def _is_library(item: object) -> bool:
    return isinstance(item, ModuleType) and not is_users(item.__name__)


def _imported(name: str, names: dict[str, Any], members: Any, level: int) -> object:
    """What an import within a function gives, if that is the user's own. Else its name."""
    with suppress(Exception):  # the function may never get that far
        found = None if level else importlib.util.find_spec(name.partition(".")[0])
        if level or (found and is_users_file(found.name, found.origin)):
            module = __import__(name, names, None, members, level)
            return [getattr(module, member) for member in members] if members else module
    return name


def probe_views(rules: Rules, count: int) -> Views:
    """Fixed views from all through a hand, on which one agent can be told from another."""
    tables, rng = Tables(rules, table_seeds(count, 0)), np.random.default_rng(0)
    tables.state["score"][1::2] = rng.integers(rules.target, size=(count // 2, 2))
    tables.redeal(tables.all)
    moves = np.arange(count) // 2 % (3 * rules.players)
    for move in range(moves.max()):
        rows = np.flatnonzero(moves > move)
        weights = tables.views(rows).mask.astype(np.float32)
        weights[:, FOLD] = 0
        status, _ = tables.play(rows, sample(weights / weights.sum(axis=1, keepdims=True), rng))
        tables.go_on(rows, status)
    return tables.views(tables.all)
