"""Agents for Truc: playing, training, solving and judging them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from truc_agents.analysis.asking import Answer, ask
    from truc_agents.analysis.bluffs.bluffing import Bluffs, bluffs
    from truc_agents.analysis.bluffs.worth import Worth, bluffing_worth
    from truc_agents.analysis.reviewing import Review, review
    from truc_agents.evaluation.comparing.comparison import compare
    from truc_agents.evaluation.comparing.results import Comparison
    from truc_agents.evaluation.duels import Duel, duel
    from truc_agents.evaluation.exploitability.exploit import exploit
    from truc_agents.evaluation.tournaments import Tournament, tournament
    from truc_agents.policies.acting import act, as_policy
    from truc_agents.policies.language.speaker import text_agent
    from truc_agents.policies.loading import load
    from truc_agents.policies.strength import strength
    from truc_agents.reports import plots
    from truc_agents.solver.response import Exploit
    from truc_agents.solver.solving import Solution, solve
    from truc_agents.training.algorithms.base import Algorithm
    from truc_agents.training.batch import Batch
    from truc_agents.training.run.loop import Run, train
    from truc_agents.training.soap import Soap
    from truc_agents.training.trainer import Trainer
    from truc_env.player import Player
    from truc_env.policy import Policy

__all__ = [
    "Algorithm",
    "Answer",
    "Batch",
    "Bluffs",
    "Comparison",
    "Duel",
    "Exploit",
    "Player",
    "Policy",
    "Review",
    "Run",
    "Soap",
    "Solution",
    "Tournament",
    "Trainer",
    "Worth",
    "act",
    "as_policy",
    "ask",
    "bluffing_worth",
    "bluffs",
    "compare",
    "duel",
    "exploit",
    "load",
    "plots",
    "review",
    "solve",
    "strength",
    "text_agent",
    "tournament",
    "train",
]

# Each name is imported when it is first used, so that only training waits for torch.
_HOMES = {
    ".analysis.asking": ("Answer", "ask"),
    ".analysis.reviewing": ("Review", "review"),
    ".analysis.bluffs.bluffing": ("Bluffs", "bluffs"),
    ".evaluation.comparing.comparison": ("compare",),
    ".evaluation.comparing.results": ("Comparison",),
    ".evaluation.duels": ("Duel", "duel"),
    ".evaluation.tournaments": ("Tournament", "tournament"),
    ".evaluation.exploitability.exploit": ("exploit",),
    ".policies.acting": ("act", "as_policy"),
    ".policies.loading": ("load",),
    ".solver.response": ("Exploit",),
    ".solver.solving": ("Solution", "solve"),
    ".analysis.bluffs.worth": ("Worth", "bluffing_worth"),
    ".policies.strength": ("strength",),
    ".training.algorithms.base": ("Algorithm",),
    ".training.batch": ("Batch",),
    ".training.soap": ("Soap",),
    ".training.trainer": ("Trainer",),
    ".training.run.loop": ("Run",),
    ".policies.language.speaker": ("text_agent",),
    "truc_env.player": ("Player",),
    "truc_env.policy": ("Policy",),
}


def __getattr__(name: str) -> Any:
    if name == "train":
        return importlib.import_module(".training.run.loop", __name__).train_for_users
    if name == "plots":
        return importlib.import_module(".reports.plots", __name__)
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(home, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
