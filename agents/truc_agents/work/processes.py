"""Helper processes, which end when the process that started them does.

`multiprocessing` would run the user's script again in each, unless it has a guard against that.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import IO, Any

_PATIENCE = 20  # seconds for a helper to save its work


class Helper:
    """`python -m module`, with a line of JSON for each message, either way."""

    def __init__(self, module: str, environment: Mapping[str, str]) -> None:
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": path, **environment},
            text=True,
            start_new_session=True,  # Ctrl-C is for the parent, which says when to stop
        )
        assert self._process.stdin and self._process.stdout
        self._input: IO[str] = self._process.stdin
        self._output: IO[str] = self._process.stdout

    def send(self, message: Any) -> None:
        with suppress(OSError, ValueError):  # it has gone, as `receive` will say
            print(json.dumps(message, default=os.fspath), file=self._input, flush=True)

    def receive(self) -> Any:
        """Its next message, or None if it has ended."""
        line = self._output.readline()
        return json.loads(line) if line else None

    def dismiss(self) -> None:
        with suppress(OSError):
            self._input.close()

    def wait(self) -> None:
        try:
            self._process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._output.close()


@contextmanager
def helpers(module: str, count: int, **environment: str) -> Iterator[list[Helper]]:
    started: list[Helper] = []
    try:
        started.extend(Helper(module, environment) for _ in range(count))
        yield started
    finally:
        for helper in started:
            helper.dismiss()
        for helper in started:
            helper.wait()


class Parent:
    """A helper's end of the line. When that closes, the helper gets a SIGTERM."""

    def __init__(self) -> None:
        self._output = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # for what the user's code prints
        self._messages: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in os.fdopen(os.dup(sys.stdin.fileno())):
            self._messages.put(json.loads(line))
        self._messages.put(None)
        os.kill(os.getpid(), signal.SIGTERM)

    def receive(self) -> Any:
        return self._messages.get()

    def send(self, message: Any) -> None:
        with suppress(OSError):
            print(json.dumps(message), file=self._output, flush=True)
