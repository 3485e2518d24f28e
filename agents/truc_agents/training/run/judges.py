"""How exploitable an agent in training is, in the first hand of a match."""

import copy
from collections.abc import Callable

from torch import nn

from truc_agents.evaluation.duels import duel
from truc_agents.solver.response import HandJudge
from truc_agents.solver.size import is_routine, responding
from truc_agents.training.algorithms.ppo import Ppo
from truc_agents.training.experience import Experience
from truc_agents.training.networks.building import seeded
from truc_agents.training.networks.policy import frozen
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import changed
from truc_agents.training.run.settings import EXPLOITER, Config
from truc_agents.training.trainer import Trainer
from truc_env.errors import seed_sequence
from truc_env.policy import Policy
from truc_env.rules import Rules

# Cautious guesses at speeds, for the time that the first judgement will take.
_SLOTS_A_SECOND, _DECISIONS_A_SECOND = 2e6, 5e4
_JUDGEMENTS = 20  # in a usual run
_DECISIONS_A_HAND = 40  # of the exploiter's training, for each hand that it is then scored on

Judge = Callable[[nn.Module, Policy], dict[str, float]]  # of a network, and how it plays


def judges_exactly(rules: Rules) -> bool:
    return is_routine(rules, responding(), "hand", _JUDGEMENTS)


def judge_of(experience: Experience) -> tuple[Judge, float]:
    """The judge of a run's agent, and the seconds that it will take."""
    config = experience.config
    if not judges_exactly(config.rules):
        seconds = config.log.exploiter_steps / _DECISIONS_A_SECOND
        return lambda network, policy: _exploiters_gain(experience, network, policy), seconds
    exact = HandJudge(config.rules)

    def judge(network: nn.Module, policy: Policy) -> dict[str, float]:
        return {"exploitability/hand": exact(policy, experience.equity.opening())}

    return judge, exact.slots / _SLOTS_A_SECOND


def _exploiters_gain(run: Experience, network: nn.Module, policy: Policy) -> dict[str, float]:
    """It starts afresh from the agent each time: one that trains on gets stuck, and flatters it."""
    ours, steps = run.config, run.config.log.exploiter_steps
    seed = int(seed_sequence(ours.seed, run.clock.updates, 0, 0, 0).generate_state(1)[0])
    kept = {"rules": ours.rules, "device": str(run.runner.device), "sparse": ours.sparse}
    short = {"episode": "hand", "steps": steps, "seed": seed, "hands": min(ours.ppo.hands, 2048)}
    config = changed(Config(), EXPLOITER | kept | short)
    experience = Experience(config, Ranks(), None)
    experience.opponent, experience.workers = policy, run.workers
    with seeded(seed_sequence(seed), run.runner.device):
        trainer = Trainer(experience, lambda: copy.deepcopy(network).requires_grad_(True), None)
        exploiter = Ppo(trainer)
        while trainer.progress < 1:
            experience.begin_update()
            exploiter.update()
            experience.end_update()
    trained = frozen(exploiter.policy, config.rules, config.ppo.sharpen)
    hands = max(steps // _DECISIONS_A_HAND, 1000)
    won = duel(trained, policy, config.rules, hands, seed, episode="hand")
    return {"exploitability/lower_bound": won.points_per_hand}
