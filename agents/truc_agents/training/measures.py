"""The scalars of one update."""

import numpy as np

from truc_agents.training.loss import MEASURES
from truc_agents.training.rollout import Decisions
from truc_env.engine.state import Array
from truc_env.rules.constants import ACCEPT, FOLD, RAISE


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
