"""The scalars that a run logs."""

import numpy as np

from truc_agents.evaluation.duels import duel
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.training.config import Config
from truc_agents.training.loss import MEASURES
from truc_agents.training.rollout import Decisions
from truc_env.engine.state import ACCEPT, FOLD, RAISE, Array
from truc_env.policy import Policy


def loss_scalars(totals: Array) -> dict[str, float]:
    """From the count of decisions, followed by the sums of the MEASURES."""
    mean = dict(zip(MEASURES, (totals[1:] / max(totals[0], 1)).tolist(), strict=True))
    variance = mean["target_squared"] - mean["target"] ** 2
    return {
        "loss/policy": mean["policy"],
        "loss/value": mean["value"],
        "policy/entropy": mean["entropy"],
        "policy/kl": mean["kl"],
        "policy/kl_to_average": mean["pull"],
        "policy/clip_fraction": mean["clipped"],
        "critic/explained_variance": 1 - mean["value"] / max(variance, 1e-9),
    }


def call_rates(decisions: Decisions) -> dict[str, float]:
    """How often each call is made, of the times that it is a choice."""
    return {
        f"play/{name}_rate": float(np.sum(decisions.taken == call) / offered)
        for name, call in (("raise", RAISE), ("accept", ACCEPT), ("fold", FOLD))
        if (offered := decisions.open[:, call].sum())
    }


def win_rates(policy: Policy, config: Config, seed: int) -> dict[str, float]:
    return {
        f"win_rate/{name}": duel(
            policy, name, config.rules, config.log.matches, seed, episode=config.episode
        ).win_rate
        for name in (SCRIPTED if config.log.matches else ())
    }
