"""One way to compile a function, with a cache that is never stale."""

import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent
_ALWAYS = frozenset([*_ENGINE.glob("*.py"), _ENGINE.parent / "rules" / "constants.py"])
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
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
    digest = hashlib.sha256(str(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


class _Cache(FunctionCache):
    """Numba's cache, where a file that cannot be read or written only costs a compilation."""

    _DAMAGE = (EOFError, pickle.UnpicklingError, OSError)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(*self._DAMAGE):
            found = super().load_overload(sig, target_context)
            # Two processes that save at once may give two signatures the same file.
            return found if found and found.signature.args == tuple(sig) else None
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*self._DAMAGE):
            try:
                super().save_overload(sig, data)
            except (EOFError, pickle.UnpicklingError):  # saving reads the index first
                self.flush()
                super().save_overload(sig, data)


def compiled_with(**options: Any) -> Callable[[F], F]:
    """Compile with Numba, cached and free of the GIL.

    Numba's cache notices neither a change in another file nor NUMBA_BOUNDSCHECK. Its files are
    named after the function, so a fingerprint in that name makes it notice both.
    """

    def decorate(function: F) -> F:
        function.__qualname__ += "_" + _fingerprint(_sources(function))
        dispatcher: Any = numba.njit(function, **_OPTIONS | options)
        with suppress(RuntimeError):  # no folder can hold a cache, not even the user's own
            dispatcher._cache = _Cache(function)  # what `cache=True` does, with our class
        return cast(F, dispatcher)

    return decorate


# Numba's own `int` leaves an unsigned number unsigned, and mixing the two kinds gives floats.
signed = cast(Callable[[Any], int], np.int64)
# Without Numba's runtime a function cannot allocate, and pays nothing for counting references.
compiled = compiled_with(_nrt=False, forceinline=False)
inlined = compiled_with(_nrt=False, forceinline=True)  # for the steps of a hot loop
