"""Running a comparison's trials: in this process, in a local pool, or by any executor.

Trials share nothing but the comparison's folder. Each tells its progress in a file there.
"""

import logging
import os
import signal
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import loky
import psutil

from truc_agents.evaluation.comparing.trial import run_trial
from truc_agents.training.run.resolving import blaming
from truc_agents.work.folders import locked
from truc_agents.work.wording import one_line
from truc_env.errors import TrucError

Job = dict[str, Any]
Found = dict[str, Any]

_TRIES = 4  # of a trial whose worker is lost
_POLL_SECONDS = 0.2
_PROGRESS = "progress"


def run_trials(
    jobs: Sequence[Job], processes: int, executor: Any, tell: Callable[[float, str], None]
) -> list[Found]:
    """The jobs' results, in order. An executor needs only `submit`."""
    if executor is not None:
        return _gather(jobs, executor, tell)
    if min(processes, len(jobs)) > 1 and all(map(_travels, jobs)):
        with ExitStack() as stack:
            return _gather(jobs, _LocalPool(min(processes, len(jobs)), stack), tell)
    results: list[Found] = []

    def report(done: float) -> None:
        tell((len(results) + done) / len(jobs), f"{len(results)} of {len(jobs)} runs")

    for job in jobs:
        with blaming(job["name"]):
            results.append(run_trial(job, report))
    return results


def _travels(job: Job) -> bool:
    """Whether another process can do it: not if it has objects, or code from the main script."""
    values = [job["model"], *(job["settings"] or {}).values()]
    plain = str | int | float | list | tuple | dict | os.PathLike | None
    return all(isinstance(v, plain) and not str(v).startswith("__main__:") for v in values)


def _gather(jobs: Sequence[Job], executor: Any, tell: Callable[[float, str], None]) -> list[Found]:
    """A trial whose worker is lost is submitted again, and goes on from its last checkpoint."""
    running: dict[int, Any] = {}
    results, tries = dict[int, Found](), [0] * len(jobs)

    def submit(number: int) -> None:
        tries[number] += 1
        try:
            running[number] = executor.submit(_work, jobs[number], Path.cwd())
        except RuntimeError as error:
            raise TrucError(
                f"the executor takes no job: {one_line(str(error))}. The same command goes on."
            ) from None

    try:
        for number in range(len(jobs)):
            submit(number)
        while running:
            time.sleep(_POLL_SECONDS)
            for number in [number for number, future in running.items() if future.done()]:
                try:
                    found = running.pop(number).result()
                except Exception as error:  # each executor has its own for a lost worker
                    found = {"error": f"it was lost {_TRIES} times. {one_line(str(error))}"}
                    if tries[number] < _TRIES:
                        submit(number)
                        continue
                if "error" in found:
                    raise TrucError(f"{jobs[number]['name']}: {found['error']}")
                results[number] = found
            done = len(results) + sum(_progress(jobs[number]) for number in running)
            tell(done / len(jobs), f"{len(results)} of {len(jobs)} runs")
    finally:
        for future in running.values():
            future.cancel()
    return [results[number] for number in range(len(jobs))]


def _desk(job: Job) -> Path:
    """A folder for the job's lock and its progress."""
    return Path(job["kept"], "jobs", f"{zlib.crc32(os.fsencode(job['folder'])):08x}")


def _progress(job: Job) -> float:
    with suppress(OSError, ValueError):
        return float((_desk(job) / _PROGRESS).read_text())
    return 0.0


def _work(job: Job, directory: Path) -> Found:
    """In a worker. It first waits for any that an earlier command has left at the same job."""

    def report(done: float) -> None:
        (_desk(job) / _PROGRESS).write_text(f"{done:.3f}")

    logging.basicConfig(format="truc compare: %(message)s")
    try:
        os.chdir(directory)  # the user's paths and modules are found from there
        with locked(_desk(job), wait=True):
            return run_trial(job, report)
    except (TrucError, MemoryError, OSError) as error:
        return {"error": str(error) or "it needs more memory than there is."}


class _LocalPool:
    """Processes that end with this one. `multiprocessing` would run the user's script in each."""

    def __init__(self, size: int, stack: ExitStack) -> None:
        self._size, self._stack = size, stack
        self._pool = self._new()

    def _new(self) -> loky.ProcessPoolExecutor:
        one_core = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        pool = loky.ProcessPoolExecutor(
            self._size, initializer=_end_with, initargs=(os.getpid(),), env=one_core
        )
        self._stack.callback(pool.shutdown, kill_workers=True)
        return pool

    def submit(self, *call: Any) -> Any:
        with suppress(loky.BrokenProcessPool):
            return self._pool.submit(*call)
        self._pool = self._new()
        return self._pool.submit(*call)


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(_POLL_SECONDS)
        os._exit(1)  # as in a kill, which costs a run only its work since the last checkpoint

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    threading.Thread(target=watch, daemon=True).start()
