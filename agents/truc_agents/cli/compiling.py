"""Says that Numba is compiling, since a first use would otherwise seem to hang."""

import sys

from numba.core.event import Event, Listener


class CompileNotice(Listener):
    """Numba tells it of each function that is not in the cache."""

    def __init__(self, command: str) -> None:
        self._command, self._said = command, False

    def on_start(self, event: Event) -> None:
        if not self._said and sys.stderr.isatty():
            print(f"{self._command}: compiling, which is done only once.", file=sys.stderr)
        self._said = True

    def on_end(self, event: Event) -> None:
        """Nothing is said."""
