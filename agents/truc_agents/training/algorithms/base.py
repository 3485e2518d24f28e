"""The form of an algorithm."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import nn

from truc_agents.training.trainer import Trainer


class Algorithm(nn.Module):
    """Make the networks in `__init__`, with the agent to save as `policy`, and write `update`.

    Its attributes are stored in each checkpoint, so a run resumes.
    `settings` names those that it reads for itself, such as "entropy" or "extra_loss": a run
    refuses to change one that nothing would honour.
    """

    settings: ClassVar[tuple[str, ...]] = ()
    policy: nn.Module

    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self.trainer = trainer

    def update(self) -> Mapping[str, Any]:
        """Play some hands, learn from them, and give the scalars to log."""
        raise NotImplementedError
