"""How exploitable an agent in training is, in the first hand of a match."""

from collections.abc import Callable

from torch import nn

from truc_agents.solver.response import exploitability_function
from truc_agents.solver.size import estimate, is_routine, responding
from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.algorithms.parts import frozen_copy
from truc_agents.training.collector import Collector
from truc_agents.training.exploiter import Exploiter
from truc_env.errors import seed_sequence
from truc_env.policy import Policy
from truc_env.rules import Rules

# Cautious guesses at speeds, for the time that the first judgement will take.
_SETS_A_SECOND, _DECISIONS_A_SECOND = 1e6, 5e4
_JUDGEMENTS = 20  # in a usual run

Judge = Callable[[Policy], dict[str, float]]


def judges_exactly(rules: Rules) -> bool:
    return is_routine(rules, responding(), "hand", _JUDGEMENTS)


def judge_of(algorithm: Algorithm, collector: Collector) -> tuple[Judge, float]:
    """The judge of a run's agent, and the seconds that it will take."""
    config, rules = collector.config, collector.config.rules
    if judges_exactly(rules):
        exact, seconds = (
            exploitability_function(rules),
            estimate(rules, False).information_sets / _SETS_A_SECOND,
        )
        opening = collector.equity.opening
        return lambda policy: {"exploitability/hand": exact(policy, opening())}, seconds

    def start() -> nn.Module:
        return frozen_copy(algorithm.trainer, algorithm.policy).requires_grad_(True)

    def bound(policy: Policy) -> dict[str, float]:
        """Each starts afresh from the agent: one that trains on gets stuck, and flatters it."""
        stream = seed_sequence(config.seed, collector.clock.updates, 0, 0, 0)
        kept = {name: getattr(config, name) for name in ("sparse", "threads")}
        kept |= {"device": str(collector.runner.device), "seed": int(stream.generate_state(1)[0])}
        exploiter = Exploiter(
            policy, rules, "hand", start, steps=config.log.exploiter_steps, **kept
        )
        return {"exploitability/lower_bound": exploiter.bound()}

    return bound, config.log.exploiter_steps / _DECISIONS_A_SECOND
