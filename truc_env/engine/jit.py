"""One way to compile a function, with a cache that is never stale."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent
_ALWAYS = frozenset([*_ENGINE.glob("*.py"), _ENGINE.parent / "rules" / "constants.py"])
_SOURCES: dict[str, frozenset[Path]] = {}  # by module: the files that its compiled code rests on


def _sources(function: Callable[..., Any]) -> frozenset[Path]:
    """The engine, the function's own file, and those of the compiled functions it imports."""
    if function.__module__ not in _SOURCES:
        imported = [value for value in function.__globals__.values() if is_jitted(value)]
        _SOURCES[function.__module__] = _ALWAYS.union(
            [Path(inspect.getfile(function))], *(_SOURCES[f.__module__] for f in imported)
        )
    return _SOURCES[function.__module__]


@functools.cache
def _fingerprint(sources: frozenset[Path]) -> str:
    digest = hashlib.sha256(str(getattr(config, "BOUNDSCHECK", None)).encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


def compiled_with(**options: Any) -> Callable[[F], F]:
    """Compile with Numba, cached and free of the GIL.

    Numba's cache notices neither a change in another file nor NUMBA_BOUNDSCHECK. Its files are
    named after the function, so a fingerprint in that name makes it notice both.
    """

    def decorate(function: F) -> F:
        function.__qualname__ += "_" + _fingerprint(_sources(function))
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(F, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # no folder can hold a cache, not even the user's own
            return cast(F, numba.njit(**settings)(function))

    return decorate


# Numba's own `int` leaves an unsigned number unsigned, and mixing the two kinds gives floats.
signed = cast(Callable[[Any], int], np.int64)
# Without Numba's runtime a function cannot allocate, and pays nothing for counting references.
compiled = compiled_with(_nrt=False)
inlined = compiled_with(_nrt=False, forceinline=True)  # for the steps of a hot loop
