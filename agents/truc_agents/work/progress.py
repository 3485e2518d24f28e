"""Progress on stderr: a bar in a terminal, and elsewhere a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_QUIET_SECONDS = 10  # between lines, where stderr is no terminal
_on_screen: list[Progress] = []  # work that begins inside other work joins its display
# If it is set, this thread's progress goes there instead: the share that is done, and of what.
listener: ContextVar[Callable[[float, str], None] | None] = ContextVar("listener", default=None)


@contextmanager
def _display() -> Iterator[Progress | None]:
    console = Console(stderr=True)
    if _on_screen or not console.is_terminal:
        yield next(iter(_on_screen), None)
        return
    label, text = (
        TextColumn(f"{{task.{x}}}", markup=False) for x in ("fields[label]", "description")
    )
    with Progress(label, BarColumn(20), text, console=console, transient=True) as bars:
        _on_screen.append(bars)
        try:
            yield bars
        finally:
            _on_screen.remove(bars)


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Gives `report(share done, text)`, which shows progress and the time left."""
    if (listen := listener.get()) is not None:
        listen(0, label)
        yield lambda done, text="": listen(done, label)
        return
    first: tuple[float, float] | None = None
    said = time.monotonic()

    def report(done: float, text: str = "") -> None:
        nonlocal first, said
        now = time.monotonic()
        first = first or (now, done)
        parts = [f"{done:.0%}"]
        if done > first[1]:
            left = round((now - first[0]) * (1 - done) / (done - first[1]))
            parts.append(f"{left // 60}:{left % 60:02} left")
        line = ", ".join([*parts, text] if text else parts)
        if bars is not None:
            bars.update(task, completed=done, description=line)
        elif shown and now - said >= _QUIET_SECONDS:
            print(f"{label} {line}", file=sys.stderr)
            said = now

    with _display() if shown else nullcontext() as bars:
        if bars is not None:
            task = bars.add_task("starting", total=1, label=label)
        try:
            yield report
        finally:
            if bars is not None:
                bars.remove_task(task)
