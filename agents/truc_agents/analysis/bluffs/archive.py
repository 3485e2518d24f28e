"""The hands behind a result, in flat memory."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

from truc_agents.analysis.bluffs.decisions import Columns, Sample, joined
from truc_env.errors import TrucError
from truc_env.system.machine import memory
from truc_env.views.hand import Hand

_KEPT_BYTES = 200e6


@dataclass(frozen=True)
class _Replay:
    """A sample that was let go. The same seed and the same agents play it again."""

    play: Callable[[], Sample]
    checksum: int

    def __call__(self) -> Sample:
        sample = self.play()
        if _checksum(sample) != self.checksum:
            raise TrucError(
                "these hands were too many to keep, and the agents no longer play them the same "
                "way. Measure fewer matches."
            )
        return sample


def _checksum(sample: Sample) -> int:
    return zlib.crc32(sample.hands["log"].tobytes())


class Archive:
    """Keeps the first samples, and for the later ones a way to play them again."""

    def __init__(self) -> None:
        self.hands = 0
        self._bytes = 0
        self._samples: list[tuple[int, Sample | _Replay]] = []  # each after so many hands

    def add(self, sample: Sample, play: Callable[[], Sample] | None = None) -> None:
        kept = play is None or self._bytes < _KEPT_BYTES
        self._samples.append(
            (self.hands, sample if kept or play is None else _Replay(play, _checksum(sample)))
        )
        self.hands += len(sample.hands)
        self._bytes += sample.hands.nbytes + sum(c.nbytes for c in sample.columns.values())

    def first(self) -> Sample:
        return _opened(self._samples[0][1])

    def columns(self) -> Columns:
        if 3 * self._bytes > memory():  # the samples, the joined columns and a DataFrame
            raise TrucError(
                f"the decisions of {self.hands:,} hands need about {3 * self._bytes / 1e9:,.1f} "
                f"GB, and there are {memory() / 1e9:.1f}. Measure fewer matches."
            )
        return joined([_opened(sample) for _, sample in self._samples]).columns

    def hand(self, number: int) -> Hand:
        start, sample = next(entry for entry in reversed(self._samples) if entry[0] <= number)
        return _opened(sample).hand(number - start)


def _opened(sample: Sample | _Replay) -> Sample:
    return sample if isinstance(sample, Sample) else sample()
