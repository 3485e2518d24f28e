"""Users' own code, named as `module:attribute`."""

import importlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from truc_env.errors import TrucError, quoted

_NAME = re.compile(r"\s*(\w[\w.]*):(\w[\w.]*)\s*")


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
def users_code(what: str) -> Iterator[None]:
    """Turn an error in a user's code into one line that says where it was raised."""
    try:
        yield
    except (TrucError, MemoryError, FloatingPointError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        libraries = ("<", sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]))
        own = [frame for frame in frames if not frame.filename.startswith(libraries)]
        where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        cause = " ".join(str(error).split())
        raise TrucError(f"{what}: {type(error).__name__}: {cause}{where}") from error
