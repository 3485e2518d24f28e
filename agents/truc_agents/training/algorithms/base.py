"""The form of an algorithm."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel
from torch import nn

from truc_agents.training.trainer import Trainer
from truc_env.errors import TrucError


class Algorithm(nn.Module):
    """A way to learn, which is a torch module. Subclass it.

    Make the networks in `__init__`, with the agent to save as `policy`, and write `update`.
    Its attributes are stored in each checkpoint, so a run resumes. Declare its settings in a
    pydantic model named `Settings`, and read them as `self.settings`. Or else list in `settings`
    the built-in ones that it reads from `trainer.config`. A run refuses to change any other.
    """

    Settings: ClassVar[type[BaseModel] | None] = None
    policy: nn.Module

    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self.trainer = trainer

    def __init_subclass__(cls) -> None:
        if cls.Settings is not None and hasattr(cls, "settings"):
            raise TrucError(f"{cls.__name__} has Settings, so declare all its settings there.")

    def __getattr__(self, name: str) -> Any:
        """`settings` follow from the config, and so are no attribute for a checkpoint to store."""
        if name != "settings" or self.Settings is None:
            return super().__getattr__(name)
        values = self.trainer.config.flat()
        return self.Settings(**{n: values[n] for n in self.Settings.model_fields if n in values})

    @classmethod
    def reads(cls) -> set[str]:
        """The names of its settings."""
        return set(cls.Settings.model_fields if cls.Settings else getattr(cls, "settings", ()))

    def update(self) -> Mapping[str, Any]:
        """Play some hands, learn from them, and give the scalars to log."""
        raise NotImplementedError
