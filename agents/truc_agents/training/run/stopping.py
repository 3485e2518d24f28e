"""Stopping a run by a signal, and the command that goes on with it."""

import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truc_agents.training.run.planning import agents_to_load, named_code
from truc_agents.training.run.settings import Config

_ECHO_SECONDS = 0.3  # a launcher may pass on a Ctrl-C that the terminal has sent too


class Abandoned(KeyboardInterrupt):
    """A second Ctrl-C, which did not wait for the update. The last checkpoint stands."""

    def __init__(self, folder: Path, config: Config) -> None:
        super().__init__(f"Go on with: {resume_command(folder, config)}")


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Let SIGTERM and a first Ctrl-C wait for the end of an update."""
    stop, first = threading.Event(), []

    def request(number: int, _: object) -> None:
        first.append(time.monotonic())
        stop.set()
        if number == signal.SIGINT and first[-1] - first[0] > _ECHO_SECONDS:
            raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


def resume_command(folder: Path, config: Config) -> str:
    """A command that can be pasted. It names the user's code again, as the folder cannot."""
    words = ["truc", "train", "--resume", "--out"]
    words.append(str(folder.absolute() if str(folder).startswith(("-", "~")) else folder))
    for name, code in named_code(config, agents_to_load(folder)).items():
        words += [f"--{name.replace('_', '-')}", code]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
