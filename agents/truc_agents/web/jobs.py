"""Work that may take long, such as a first solve. Each job has a thread, and so blocks no other."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from truc_agents.work.progress import listener
from truc_env.errors import TrucError

_PATIENCE = 0.3  # seconds that a request waits, before it is told the progress instead
_MOST_RUNNING, _MOST_KEPT = 8, 64


class Busy(TrucError):
    status = 429


class Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self.future: Future[Any] = Future()
        self.progress = {"done": 0.0, "text": "working; a first run compiles for a while"}
        self.future.set_running_or_notify_cancel()
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Callable[[], Any]) -> None:
        listener.set(lambda done, text: self.progress.update(done=float(done), text=text))
        try:
            self.future.set_result(work())
        except Exception as error:
            self.future.set_exception(error)

    async def finishes(self) -> bool:
        """Wait for a moment."""
        if not self.future.done():
            loop, ended = asyncio.get_running_loop(), asyncio.Event()

            def wake(_: Future[Any]) -> None:
                with suppress(RuntimeError):  # the server has stopped
                    loop.call_soon_threadsafe(ended.set)

            self.future.add_done_callback(wake)
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), _PATIENCE)
        return self.future.done()


class Jobs:
    """The latest results, by what was asked. Asking again joins the job that is under way."""

    def __init__(self) -> None:
        self._jobs: OrderedDict[Hashable, Job] = OrderedDict()

    def of(self, key: Hashable, work: Callable[[], Any]) -> Job:
        if key not in self._jobs:
            finished = [each for each, job in self._jobs.items() if job.future.done()]
            if len(self._jobs) - len(finished) >= _MOST_RUNNING:
                raise Busy(f"{_MOST_RUNNING} long jobs are running. Try again in a while.")
            for old in finished[:-_MOST_KEPT]:
                del self._jobs[old]
            self._jobs[key] = Job(work)
        self._jobs.move_to_end(key)
        return self._jobs[key]

    def forget(self, key: Hashable) -> None:
        self._jobs.pop(key, None)
