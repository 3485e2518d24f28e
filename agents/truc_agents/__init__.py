"""Agents for Truc: playing, training, solving and judging them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from truc_agents.evaluation.duels import Duel, duel
    from truc_agents.exploits import exploit
    from truc_agents.policies.acting import act, as_policy
    from truc_agents.policies.loading import load
    from truc_agents.solver.exploiting import Exploit
    from truc_agents.solver.solving import Solution, solve
    from truc_agents.training.loop import Run, train
    from truc_env.policy import Policy

__all__ = ['Duel', 'Exploit', 'Policy', 'Run', 'Solution', 'act', 'as_policy', 'duel', 'exploit', 'load', 'solve', 'train']

# Each name is imported when it is first used, so that only training waits for torch.
_HOMES = {'Duel': 'truc_agents.evaluation.duels', 'Exploit': 'truc_agents.solver.exploiting', 'Policy': 'truc_env.policy', 'Run': 'truc_agents.training.loop', 'Solution': 'truc_agents.solver.solving', 'act': 'truc_agents.policies.acting', 'as_policy': 'truc_agents.policies.acting', 'duel': 'truc_agents.evaluation.duels', 'exploit': 'truc_agents.exploits', 'load': 'truc_agents.policies.loading', 'solve': 'truc_agents.solver.solving', 'train': 'truc_agents.training.loop'}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
