"""Finds the variables through which the copies of one agent could pass each other their cards.

A copy has its own attributes. All else that its code reaches is shared: its class, its modules,
closures, default arguments, and whatever a `__deepcopy__` leaves out. The original reaches the
same things and never plays, so nothing that it reaches may change while a copy does.
"""

import dis
import functools
import gc
import itertools
import operator
import sys
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from truc_env.errors import TrucError
from truc_env.system.introspection import OURS, attributes_of, closure_of, is_users

_PLAIN = {"builtins", "collections", "functools", "types"}  # the libraries that are looked into
_ATOMS = {bool, bytes, float, int, str, type(None)}
_WRITE_ONLY = {"add", "append", "extend", "update"}
_OBJECTS_A_CALL = 1000  # where there are more to look at, only some calls are watched


class SharedState:
    """A variable may change once, as when a network is loaded at first use. A log that the agent's
    code only appends to may change at any time."""

    def __init__(self, agent: object) -> None:
        self._agent = agent
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._changed: set[str] = set()
        self._unwatched = Counter[str]()  # calls still to pass, by method

    @contextmanager
    def watching(self, method: str) -> Iterator[None]:
        """Around a call of one of the copies."""
        if self._unwatched[method]:
            self._unwatched[method] -= 1
            yield
            return
        before = self._contents()
        yield
        after = self._contents()
        changed = {name for name in before | after if not _same(before[name], after[name])}
        if again := changed & self._changed:
            raise TrucError(
                f"{type(self._agent).__name__} writes to {min(again)}, which all its seats share, "
                "so one could read another's cards there. Keep notes in attributes that __init__ "
                "makes and that a copy does not share."
            )
        self._changed |= changed
        if not changed:
            self._unwatched[method] = sum(map(len, after.values())) // _OBJECTS_A_CALL

    def _contents(self) -> dict[str, list[Any]]:
        """Each variable's objects, and all those within them."""
        names, seen = len(self._read), set[int]()
        contents: dict[str, list[Any]] = defaultdict(list)
        waiting = deque([(type(self._agent).__name__, self._agent)])
        while waiting:
            variable, thing = waiting.popleft()
            if id(thing) not in seen:
                seen.add(id(thing))
                for name, parts in [(variable, self._items(thing)), *self._variables(thing)]:
                    contents[name] += parts
                    waiting.extend((name, part) for part in parts if type(part) not in _ATOMS)
        # Code that was found late may read variables that were passed over.
        return contents if len(self._read) == names else self._contents()

    def _items(self, thing: Any) -> list[Any]:
        """What an object holds under no name."""
        kind = type(thing)
        if kind is FunctionType:
            own = [thing.__defaults__, thing.__kwdefaults__] if self._is_users(thing) else []
            return [*own, getattr(thing, "__wrapped__", None)]
        if isinstance(thing, type):
            return [base for base in thing.__bases__ if self._is_users(base)]
        if isinstance(thing, np.ndarray | bytearray) or hasattr(kind, "requires_grad"):
            return _numbers(thing)
        if isinstance(thing, dict):
            return [kind, *thing, *dict.values(thing)]
        if isinstance(thing, list | tuple | set | frozenset | deque):
            return [kind, *thing]
        if hasattr(kind, "cache_info"):  # what a pure function has kept is no note
            return [thing.__wrapped__]
        if kind.__module__ in _PLAIN and not isinstance(thing, ModuleType):
            return gc.get_referents(thing)
        return [kind]

    def _variables(self, thing: Any) -> Iterator[tuple[str, list[Any]]]:
        named = isinstance(thing, type | FunctionType | ModuleType)
        if not self._is_users(thing if named else type(thing)):
            return
        if isinstance(thing, ModuleType):
            yield from self._among(thing.__name__, vars(thing), self._read)
        elif named:
            yield from self._among(thing.__qualname__, vars(thing))
        else:
            yield from self._among(type(thing).__qualname__, attributes_of(thing))
        if isinstance(thing, FunctionType):
            read, written = _names(thing.__code__)
            self._read |= read
            self._written |= written
            yield from self._among(thing.__module__, thing.__globals__, read)
            yield from self._among(thing.__qualname__, closure_of(thing), read)
            yield from self._among("import", sys.modules, read)

    def _among(
        self, owner: str, values: Mapping[str, Any], names: Iterable[str] | None = None
    ) -> list[tuple[str, list[Any]]]:
        if names is None:
            names = values.keys() - (self._written - self._read) - {"__deepcopy__"}
        return [(f"{owner}.{name}", [values[name]]) for name in sorted(values.keys() & names)]

    def _is_users(self, code: Any) -> bool:
        """A library's objects, such as loggers, clients and generators, change as they work."""
        module = code.__name__ if isinstance(code, ModuleType) else str(code.__module__)
        package, agents = (
            name.partition(".")[0] for name in (module, type(self._agent).__module__)
        )
        return is_users(module) or (package == agents and package not in (*OURS, *_PLAIN))


class ChatHistory(SharedState):
    """Refuses a text agent's function that keeps its prompts as a model would be sent them: in one
    text, or as the messages of a chat. A log or a cache of prompts is no history."""

    def __init__(self, function: object) -> None:
        super().__init__(function)
        self._latest, self._calls = deque[str](maxlen=2), 0

    def check(self, prompts: Iterable[str]) -> None:
        """After the function has answered these. A history shows early, so it looks ever less."""
        self._latest.extend(each for each in prompts if each not in self._latest)
        self._calls += 1
        if len(self._latest) < 2 or self._calls.bit_count() > 1:
            return
        for name, parts in self._contents().items():
            chat = (p.get("content") for p in parts if isinstance(p, dict) and "role" in p)
            texts = [*parts, "".join(each for each in chat if isinstance(each, str))]
            if any(isinstance(t, str) and all(p in t for p in self._latest) for t in texts):
                raise TrucError(
                    f"the text agent keeps a history of its prompts in {name}. It answers for "
                    "other seats too, and would read their cards there. Send each prompt alone."
                )


@functools.lru_cache(4096)
def _names(code: CodeType) -> tuple[set[str], set[str]]:
    """The names that some code may read, and those that it calls `append` or the like on."""
    read, written = set[str](), set[str]()
    for step, then in itertools.pairwise(dis.get_instructions(code)):
        if isinstance(step.argval, CodeType):
            inner = _names(step.argval)
            read, written = read | inner[0], written | inner[1]
        elif isinstance(step.argval, str) and step.opname.startswith(("LOAD", "IMPORT")):
            adds = then.opname in ("LOAD_ATTR", "LOAD_METHOD") and then.argval in _WRITE_ONLY
            (written if adds else read).add(step.argval)
    return read, written


def _numbers(thing: Any) -> list[Any]:
    """Of an array or a tensor: a checksum, as often as it takes to stand for the work."""
    tensor = hasattr(thing, "requires_grad")
    array = np.asarray(thing.detach().cpu().to_dense().float() if tensor else thing)
    if array.dtype == object:
        return list(array.flat)
    return [sys.intern(str(zlib.crc32(array.tobytes())))] * (1 + array.nbytes // 1000)


def _same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))
