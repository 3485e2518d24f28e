"""The user's functions that a run calls, with what they give back checked."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from truc_agents.policies.importing import code_name, import_code, users_code
from truc_agents.training.batch import Batch
from truc_env.engine.state import Array
from truc_env.errors import TrucError, quoted
from truc_env.views import Views

Scalars = dict[str, float]


class Hook:
    """A function, or its name as `module:function`."""

    what = "a hook"

    def __init__(self, function: Any) -> None:
        self.name = f"{self.what} {code_name(function)}"
        self.function: Callable[..., Any] = import_code(self.what, function)
        if not callable(self.function):
            raise TrucError(f"the {self.name} is not a function.")

    def _call(self, *arguments: Any) -> Any:
        with users_code(f"the {self.name} failed", running=True):
            return self.function(*arguments)


class Shaping(Hook):
    what = "shaping"

    def __call__(self, views: Views, actions: Array) -> Array:
        answer = self._call(views, actions)
        with users_code(f"the {self.name} must give numbers"):
            rewards = np.asarray(answer, np.float32)
        if rewards.shape != actions.shape or not np.isfinite(rewards).all():
            raise TrucError(
                f"the {self.name} must give a finite reward for each of its {len(actions)} "
                f"decisions, and gave {quoted(answer).splitlines()[0]}."
            )
        return rewards


class ExtraLoss(Hook):
    what = "extra_loss"

    def __call__(self, batch: Batch, logits: Tensor) -> Tensor:
        loss = self._call(batch, logits)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            found = f"the shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else quoted(loss)
            raise TrucError(f"the {self.name} must give a torch scalar, and gave {found}.")
        return loss.reshape(())


class Callback(Hook):
    what = "callback"

    def __call__(self, scalars: Scalars, shown: Scalars) -> tuple[Scalars, bool]:
        """The scalars to log, with its own, and whether the run is to go on. It also gets those
        that are `shown`, which are logged elsewhere."""
        given = shown | scalars
        answer = self._call(given)
        own = given | dict(answer) if isinstance(answer, Mapping) else given
        logged = {name: value for name, value in own.items() if name not in shown}
        stop = isinstance(answer, bool | np.bool_) and not answer
        return as_scalars(logged, f"the {self.name}"), not stop


def as_scalars(values: Any, source: str) -> Scalars:
    """Named numbers, as floats. One that is not finite has no place on a curve."""
    if not isinstance(values, Mapping):
        raise TrucError(f"{source} must give a dict of numbers to log, not {quoted(values)}.")
    scalars = {}
    for name, value in values.items():
        if (
            isinstance(value, torch.Tensor | np.ndarray | np.generic)
            and math.prod(value.shape) == 1
        ):
            value = value.item()
        if not isinstance(value, numbers.Real):
            raise TrucError(f"{source} can log only numbers, and {quoted(name)} is not one.")
        if math.isfinite(value):
            scalars[str(name)] = float(value)
    return scalars
