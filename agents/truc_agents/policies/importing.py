"""Users' own code, named as `module:attribute`."""

import functools
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec

from truc_env.errors import TrucError, quoted
from truc_env.system.machine import R

_NAME = re.compile(r"\s*(\w[\w.]*):(\w[\w.]*)\s*")
P = ParamSpec("P")


class Diverged(FloatingPointError):
    """What is named is no longer finite. The trainer says so, whoever's code it was in."""


class UsersError(TrucError):
    """The one line that stands for an exception from a user's running code, which is its cause."""


def names_code(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def finds_code(name: str) -> bool:
    """Whether there is such an attribute of such a module. An error within it is raised."""
    try:
        return names_code(name) and import_code("an agent", name) is not None
    except TrucError as error:
        missing = getattr(error.__cause__, "name", None)  # of a module, or of an attribute
        if missing in re.split("[:.]", name.strip()):
            return False
        raise


def code_name(code: Any) -> str:
    """The name of a class or a function, or of an object's class. A name stays as it is."""
    if isinstance(code, str):
        return code.strip()
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def import_code(what: str, code: Any) -> Any:
    """The object that `module:attribute` names. An object stays as it is."""
    if not isinstance(code, str):
        return code
    found = _NAME.fullmatch(code)
    if found is None:
        raise TrucError(f"{what} must be named as module:attribute, not as {quoted(code)}.")
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)  # a console script, unlike `python`, does not look here
    with users_code(f"cannot load {code}"):
        value: Any = importlib.import_module(found[1].removesuffix(".py"))
        for part in found[2].split("."):
            value = getattr(value, part)
    return value


@contextmanager
def users_code(what: str, running: bool = False) -> Iterator[None]:
    """Turn an error in a user's code into one line that says where it was raised.

    Code that is `running`, and not being loaded or checked, may raise on purpose.
    """
    try:
        yield
    except (TrucError, MemoryError, Diverged):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        libraries = ("<", sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]))
        own = [frame for frame in frames if not frame.filename.startswith(libraries)]
        where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        cause = " ".join(str(error).split())
        kind = UsersError if running else TrucError
        raise kind(f"{what}: {type(error).__name__}: {cause}{where}") from error


def raising_as_itself(function: Callable[P, R]) -> Callable[P, R]:
    """The same function, from which an exception of the user's running code comes as it is."""

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return function(*arguments, **keywords)
        except UsersError as error:
            raised = error.__cause__ or error
        raise raised  # out here, so that the one line is no part of its traceback

    return call
