"""Between policies and code that deals in observations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from truc_agents.policies.scripted import Scripted
from truc_env.agents.policy import Policy, check_policy, choose
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules, RulesLike
from truc_env.views import Views


def act(
    agent: Policy,
    observation: Mapping[str, Any] | Views,
    rng: np.random.Generator | int | None = None,
    rules: RulesLike | None = None,
) -> int:
    """Draw an agent's action, given `env.observe(...)` or `game.view()`.

    An agent from `load` knows its rules. Give `rules` for one of your own that reads named fields.
    """
    if isinstance(observation, Views):
        views = observation
        if len(views) != 1:
            raise TrucError(f"act takes one view, not {len(views)}.")
        check_policy(agent, views.rules)
    else:
        views = _decoded(agent, observation, rules)
    if not views.mask.any():
        raise TrucError("this seat has no legal action: it is not its move.")
    return int(choose(agent, views, np.random.default_rng(rng))[0])


def _decoded(agent: Policy, observation: Mapping[str, Any], rules: RulesLike | None) -> Views:
    if not isinstance(observation, Mapping) or {"observation", "action_mask"} - set(observation):
        raise TrucError('act takes a dict with "observation" and "action_mask", or a view.')
    known = getattr(agent, "rules", None) if rules is None else Rules.load(rules)
    if not isinstance(known, Rules):
        known = Rules() if isinstance(agent, Scripted) else None
    check_policy(agent, known)
    if known is None:
        mask = np.array(observation["action_mask"], np.int8, ndmin=2)
        return cast(Views, _Tensors(np.atleast_2d(observation["observation"]), mask))
    try:
        return Views.from_observation(observation["observation"], known)
    except TrucError as error:
        raise TrucError(f"the agent was loaded for {known.name}, and {error}") from None


@dataclass
class _Tensors:
    """As much of a view as there is without its rules."""

    observation: Array
    mask: Array

    def __len__(self) -> int:
        return len(self.mask)

    def __copy__(self) -> "_Tensors":
        return _Tensors(self.observation.copy(), self.mask.copy())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"views.{name} needs the rules: call act(..., rules=env.rules).")


@dataclass(frozen=True)
class _Function:
    function: Callable[[Array, Array], Any]
    rules: Rules | None

    wraps_code: ClassVar[bool] = True

    def probabilities(self, views: Views) -> Any:
        return self.function(views.observation, views.mask.astype(bool))


def as_policy(function: Callable[[Array, Array], Any], rules: RulesLike | None = None) -> Policy:
    """A Policy from `function(observations, masks)`, which gives probabilities.

    The masks are booleans. The answer may be a NumPy array or a torch tensor.

    >>> uniform = as_policy(lambda observations, masks: masks / masks.sum(1, keepdims=True))
    """
    return _Function(function, None if rules is None else Rules.load(rules))
