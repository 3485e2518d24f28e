"""What evaluation needs to know of an agent that the solver made."""

from abc import ABC, abstractmethod
from collections.abc import Iterable


class Solved(ABC):
    """A stored solution or best response, which is one only for the episode that it solved."""

    @abstractmethod
    def stand_in_note(self, episode: str) -> str | None:
        """That it only stands in for a solution of this episode, if it does. It is logged once."""

    @abstractmethod
    def free_strategies(self) -> None:
        """Give back the memory of the strategies that were read, if they can be many."""


def warn_of_stand_ins(policies: Iterable[object], episode: str) -> list[str]:
    """Gives the notes too, for a result to keep."""
    notes = (each.stand_in_note(episode) for each in policies if isinstance(each, Solved))
    return list(dict.fromkeys(filter(None, notes)))
