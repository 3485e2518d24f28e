"""Agents for Truc: playing, training, solving and judging them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from truc_agents.evaluation.bluffing import Bluffs, bluffs
    from truc_agents.evaluation.duels import Duel, duel
    from truc_agents.evaluation.tournaments import Tournament, tournament
    from truc_agents.exploits import exploit
    from truc_agents.policies.acting import act, as_policy
    from truc_agents.policies.loading import load
    from truc_agents.solver.exploiting import Exploit
    from truc_agents.solver.solving import Solution, solve
    from truc_agents.solver.worth import Worth, bluffing_worth
    from truc_agents.training.loop import Run, train
    from truc_env.policy import Policy

__all__ = [
    "Bluffs",
    "Duel",
    "Exploit",
    "Policy",
    "Run",
    "Solution",
    "Tournament",
    "Worth",
    "act",
    "as_policy",
    "bluffing_worth",
    "bluffs",
    "duel",
    "exploit",
    "load",
    "solve",
    "tournament",
    "train",
]

# Each name is imported when it is first used, so that only training waits for torch.
_HOMES = {
    "Bluffs": "truc_agents.evaluation.bluffing",
    "Duel": "truc_agents.evaluation.duels",
    "Exploit": "truc_agents.solver.exploiting",
    "Policy": "truc_env.policy",
    "Run": "truc_agents.training.loop",
    "Solution": "truc_agents.solver.solving",
    "Tournament": "truc_agents.evaluation.tournaments",
    "Worth": "truc_agents.solver.worth",
    "act": "truc_agents.policies.acting",
    "as_policy": "truc_agents.policies.acting",
    "bluffing_worth": "truc_agents.solver.worth",
    "bluffs": "truc_agents.evaluation.bluffing",
    "duel": "truc_agents.evaluation.duels",
    "exploit": "truc_agents.exploits",
    "load": "truc_agents.policies.loading",
    "solve": "truc_agents.solver.solving",
    "tournament": "truc_agents.evaluation.tournaments",
    "train": "truc_agents.training.loop",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
