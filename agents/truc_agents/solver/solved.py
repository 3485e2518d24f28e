"""What evaluation needs to know of an agent that the solver made."""

from abc import ABC, abstractmethod
from collections.abc import Iterable


class Solved(ABC):
    """A stored solution or best response, which is one only for the episode that it solved."""

    @abstractmethod
    def warn_unless_solved_for(self, episode: str) -> None:
        """Say once that it only stands in for a solution of this episode, if it does."""

    @abstractmethod
    def free_strategies(self) -> None:
        """Give back the memory of the strategies that were read, if they can be many."""


def warn_of_stand_ins(policies: Iterable[object], episode: str) -> None:
    for policy in policies:
        if isinstance(policy, Solved):
            policy.warn_unless_solved_for(episode)
