"""Telling users' code from a library's, and looking into its objects."""

import functools
import importlib.metadata
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

OURS = ("truc_env", "truc_agents")
_STANDARD = (sys.base_prefix, sys.base_exec_prefix)  # where Python's own modules are


def attributes_of(item: object) -> dict[str, Any]:
    """An object's own, in its `__dict__` or its slots."""
    state = object.__getstate__(item)
    held, slots = state if isinstance(state, tuple) else (state, {})
    return {**(held or {}), **slots}


def closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values


def is_users(module: str | None) -> bool:
    loaded = sys.modules.get(module or "")
    origin = getattr(getattr(loaded, "__spec__", None), "origin", None)
    return module == "__main__" or is_users_file(module or "", origin)


@functools.cache
def is_users_file(module: str, origin: str | None) -> bool:
    """A module with no file, such as a notebook, is the user's unless its package is not."""
    package = module.partition(".")[0]
    if package in OURS or origin in ("built-in", "frozen"):
        return False
    if origin is None:
        return package == module or is_users(package)
    folders = Path(origin).parts
    if "site-packages" in folders or "dist-packages" in folders:
        return package in _installed_from_source()
    return package not in sys.stdlib_module_names or not origin.startswith(_STANDARD)


@functools.cache
def _installed_from_source() -> set[str]:
    """Packages that came from a folder or a repository (PEP 610), which change with no release."""
    packages = set()
    for each in importlib.metadata.distributions():
        source = each.read_text("direct_url.json")
        if source and "archive_info" not in source:
            packages |= {file.parts[0].removesuffix(".py") for file in each.files or ()}
    return packages
