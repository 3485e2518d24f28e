"""What a policy is, and how an action is drawn from one."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import NONE
from truc_env.system.introspection import OURS
from truc_env.views import Views

_SLACK = 1e-3  # of a row's sum: enough for half-precision softmaxes to pass
_STRAY = 1e-6  # on an illegal action: what a large negative logit leaves
_ASKED_AGAIN, _ROUNDING = 128, 2e-4  # views, and how far their probabilities may then differ


@runtime_checkable
class Policy(Protocol):
    """Anything that gives each view a probability for each action.

    Three attributes are optional. `rules` makes it an error to use the policy under others.
    `thread_safe = True` lets evaluation call it from all cores at once. `folds_idly = False`
    promises that it folds only when asked to answer, which makes an exact best response quicker.
    """

    def probabilities(self, views: Views) -> Any:
        """float[n, actions]: rows that sum to 1, with 0 wherever `views.mask` is 0."""


@dataclass(frozen=True)
class Uniform:
    """Every legal action is as likely as any other."""

    rules: Rules | None = None

    thread_safe: ClassVar[bool] = True

    def probabilities(self, views: Views) -> Array:
        return views.mask / views.mask.sum(axis=1, keepdims=True, dtype=np.float32)


def check_policy(policy: object, rules: Rules | None, name: str = "the agent") -> None:
    """Refuse what is not a policy, or is one for other rules."""
    if isinstance(policy, type) or not callable(getattr(policy, "probabilities", None)):
        why = " It has a memory, so it plays only where it is told how each hand ends."
        raise TrucError(
            f"{name} is not a Policy: it needs a method probabilities(views)."
            + (why if hasattr(policy, "hand_ended") else "")
        )
    check_rules(policy, rules, name)


def check_rules(agent: object, rules: Rules | None, name: str) -> None:
    own = getattr(agent, "rules", None)
    if rules is not None and isinstance(own, Rules) and own != rules:
        differing = ", ".join(option for option in own.differences(rules) if option != "max_hands")
        raise TrucError(
            f"{name} was built for {own.name}, not {rules.name}: they differ in {differing}."
        )


def ask(policy: Policy, views: Views) -> Array:
    """A policy's probabilities, checked, as a fresh float32 array whose rows sum to 1.

    The policy gets a copy of the views, so nothing that it writes there reaches the caller.
    """
    mask = views.mask
    answer = policy.probabilities(copy.copy(views))
    return checked(answer, mask, f"{type(policy).__name__}.probabilities")


def ask_exactly(policy: Policy, views: Views) -> Array:
    """`ask`, for work that takes the answers for the policy's one strategy.

    A user's code is asked again about some of the views, in another order and without the rest.
    """
    table = ask(policy, views)
    ours = type(policy).__module__.startswith(OURS) and not getattr(policy, "wraps_code", False)
    if ours or not len(views):
        return table
    count = min(max(len(views) // 2, 2), _ASKED_AGAIN)
    rows = np.resize(np.random.default_rng(0).permutation(len(views)), count)
    if (gap := np.abs(ask(policy, views[rows]) - table[rows]).max()) > _ROUNDING:
        raise TrucError(
            "the agent has no one strategy: asked again about a view, it moved a probability by "
            f"{gap:.2g}. It mixes the rows of a batch, draws random numbers, or keeps state "
            "between calls. Make each row depend on its own view alone, or play it as a Player."
        )
    return table


def checked(answer: Any, mask: Array, source: str) -> Array:
    try:
        answer = answer.detach().cpu() if hasattr(answer, "detach") else answer
        table = np.asarray(answer).astype(np.float32, order="C", casting="same_kind")
    except (TypeError, ValueError):
        kind = type(answer).__name__
        raise TrucError(f"{source} gave a {kind}, not an array of numbers.") from None
    if table.shape != mask.shape:
        raise TrucError(
            f"{source} gave the shape {table.shape}. "
            f"It must be {mask.shape}: a row a view, and a column an action."
        )
    row = _normalise(table, mask)
    if row != NONE:
        raise TrucError(f"{source} gave {_fault(table[row], mask[row])}.")
    return table


def _fault(row: Array, mask: Array) -> str:
    if not np.isfinite(row).all():
        return "NaN or infinity"
    if (row < 0).any():
        return "a negative number. Give probabilities, not logits"
    stray = np.where(mask, 0, row)
    if stray.max() > _STRAY:
        return f"{stray.max():.3g} to action {stray.argmax()}, which is illegal. Use views.mask"
    return f"a row that sums to {row.sum():.4g}, not 1"


@compiled
def _normalise(table: Array, mask: Array) -> int:
    """Make each row sum to 1 over its legal actions, or give the first that is too far off."""
    for row in range(len(table)):
        total, sound = np.float32(0), True
        for action in range(table.shape[1]):
            value = table[row, action]
            sound &= (value >= 0) & ((mask[row, action] != 0) | (value <= _STRAY))
            total += value * mask[row, action]
        if not (sound and abs(total - 1) <= _SLACK):
            return row
        for action in range(table.shape[1]):
            table[row, action] *= mask[row, action] / total
    return NONE


@compiled
def _draw(table: Array, uniforms: Array, actions: Array) -> None:
    for row in range(len(table)):
        left = uniforms[row]
        for action in range(table.shape[1]):
            if table[row, action] > 0:
                actions[row] = action
                left -= table[row, action]
                if left < 0:
                    break


def sample(probabilities: Array, rng: np.random.Generator) -> Array:
    """An index from each row. One of probability 0 is never drawn, whatever the rounding."""
    return sample_with(probabilities, rng.random(len(probabilities)))


def sample_with(probabilities: Array, uniforms: Array) -> Array:
    """`sample`, given a random number from 0 to 1 for each row."""
    actions = np.zeros(len(probabilities), np.int64)
    _draw(probabilities, uniforms, actions)
    return actions


def choose(policy: Policy, views: Views, rng: np.random.Generator) -> Array:
    """An action for each view, drawn from the policy."""
    return sample(ask(policy, views), rng)
