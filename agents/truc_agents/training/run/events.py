"""A run's scalars, as TensorBoard reads them."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from truc_env.system.files import os_errors

_NAME = "events.out.tfevents"


class Events:
    """Each start of a run has a file. Scalars wait in memory until `flush`."""

    def __init__(self, folder: Path, first_step: int) -> None:
        # TensorBoard reads files in the order of their names, and machines' clocks differ.
        ends = (path.suffix[1:] for path in folder.glob(f"{_NAME}.*"))
        number = max([time.time_ns(), *(int(end) + 1 for end in ends if end.isdecimal())])
        self.path = folder / f"{_NAME}.{number}"
        # A START event makes TensorBoard drop what was logged from its step on. But it takes a
        # folder's first START for the run's own, and drops nothing. So there are two.
        start = Event(
            wall_time=time.time(), step=first_step, session_log=SessionLog(status=SessionLog.START)
        )
        self._waiting = [Event(wall_time=time.time(), file_version="brain.Event:2"), start, start]

    def log(self, step: int, scalars: Mapping[str, float]) -> None:
        event = Event(wall_time=time.time(), step=step)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._waiting.append(event)

    def flush(self) -> None:
        buffer = io.BytesIO()
        for event in self._waiting:
            RecordWriter(buffer).write(event.SerializeToString())
        with os_errors("write", self.path), self.path.open("ab") as file:
            file.write(buffer.getvalue())
        self._waiting.clear()
