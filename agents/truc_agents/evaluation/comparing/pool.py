"""Trials on all the cores, with a process for each. As a script, this is one such process."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from truc_agents.evaluation.comparing.trial import run_trial
from truc_agents.training.run.resolving import blaming
from truc_agents.work.processes import Helper, Parent, helpers
from truc_env.errors import TrucError
from truc_env.system.machine import Threads

Job = dict[str, Any]


def run_trials(
    jobs: Sequence[Job], processes: int, progress: Callable[[float, str], None]
) -> list[dict[str, Any]]:
    """The jobs' results, in order."""
    shares, results = [0.0] * len(jobs), dict[int, Any]()

    def hear(number: int, message: dict[str, Any]) -> None:
        if "error" in message:
            raise TrucError(f"{jobs[number]['name']}: {message['error']}")
        shares[number] = message["done"]
        if "result" in message:
            results[number] = message["result"]
        progress(sum(shares) / len(jobs), f"{len(results)} of {len(jobs)} runs")

    if min(processes, len(jobs)) == 1 or not all(map(_travels, jobs)):
        for number, job in enumerate(jobs):
            with blaming(job["name"]):
                _work(job, partial(hear, number))
    else:
        _share(jobs, min(processes, len(jobs)), hear, lambda: len(results) == len(jobs))
    return [results[number] for number in range(len(jobs))]


def _travels(job: Job) -> bool:
    """Whether another process can do it: not if it has objects, or code from the main script."""
    values = [job["model"], *(job["settings"] or {}).values()]
    plain = str | int | float | list | tuple | dict | os.PathLike | None
    return all(isinstance(v, plain) and not str(v).startswith("__main__:") for v in values)


def _share(
    jobs: Sequence[Job], processes: int, hear: Callable[[int, Any], None], done: Callable[[], bool]
) -> None:
    waiting, news = SimpleQueue[int](), SimpleQueue[tuple[int, Any]]()
    for number in range(len(jobs)):
        waiting.put(number)

    def feed(helper: Helper) -> None:
        with suppress(Empty):
            while True:
                helper.send(jobs[number := waiting.get_nowait()])
                message: dict[str, Any] = {}
                while "result" not in message:
                    message = helper.receive() or {"error": "its process ended. Out of memory?"}
                    news.put((number, message))
                    if "error" in message:
                        return

    one_core = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with helpers(__name__, processes, **one_core) as pool, closing(Threads(processes)) as threads:
        for helper in pool:
            threads.submit(feed, helper)
        while not done():
            with suppress(Empty):
                hear(*news.get(timeout=0.2))  # on Windows, Ctrl-C does not break a wait


def _work(job: Job, say: Callable[[dict[str, Any]], None]) -> None:
    say({"done": 1, "result": run_trial(job, lambda done: say({"done": done}))})


def _serve() -> None:
    logging.basicConfig(format="truc compare: %(message)s")
    parent = Parent()
    with suppress(KeyboardInterrupt):
        for job in iter(parent.receive, None):
            try:
                _work(job, parent.send)
            except (TrucError, MemoryError, OSError) as error:
                parent.send({"error": str(error) or "it needs more memory than there is."})


if __name__ == "__main__":
    _serve()
