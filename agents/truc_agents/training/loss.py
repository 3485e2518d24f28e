"""Regularised PPO, with a critic of every choice that sees all the cards.

Self-play by plain policy gradient circles round an equilibrium without closing in. A pull toward
a slowly moving reference damps the circling, as in magnetic mirror descent (Sokota et al., 2023).
"""

import numpy as np
import torch
from torch import Tensor

from truc_agents.training.config import Ppo
from truc_agents.training.networks import Mlp
from truc_agents.training.rollout import Decisions, log_policy, places_first
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array

MEASURES = ("policy", "value", "entropy", "pull", "kl", "clipped", "target", "target_squared")


def loss(
    networks: tuple[Mlp, Mlp, Mlp], batch: Decisions, ppo: Ppo, entropy: float
) -> tuple[Tensor, Tensor]:
    """The loss and the MEASURES, each summed over the decisions. Tensors are [places, n]."""
    actor, reference, critic = networks
    device = actor.device
    open_places, old = places_first(batch.open, device), places_first(batch.policy, device)
    taken = torch.from_numpy(batch.taken).to(device)[None]

    values = critic(batch.rows).T.contiguous()
    value_taken = values.gather(0, taken)[0]
    with torch.no_grad():
        expected = (old * values).sum(0)
        advantages = values - expected
        target = _targets(batch, expected, value_taken, ppo.trace).to(device)
        anchor = log_policy(reference, batch.rows, open_places) if ppo.pull else None
    value_loss = (value_taken - target).square().sum()

    logs = log_policy(actor, batch.rows, open_places)
    policy = logs.exp()
    # PPO's objective (Schulman et al., 2017), as an expectation over every choice.
    clipped = policy.clamp(old * (1 - ppo.clip), old * (1 + ppo.clip))
    policy_loss = -torch.minimum(policy * advantages, clipped * advantages).sum()
    spread = -(policy * logs).sum()
    drift = torch.zeros_like(spread) if anchor is None else (policy * (logs - anchor)).sum()
    total = policy_loss + value_loss / 2 + ppo.pull * drift - entropy * spread
    if ppo.barrier:
        total = total - ppo.barrier * entropy * (logs * open_places).sum()

    with torch.no_grad():
        kl = (old * (old.clamp_min(1e-30).log() - logs)).sum()
        was_clipped = (clipped != policy).gather(0, taken).sum()
        sums = (policy_loss, value_loss, spread, drift, kl, was_clipped)
        return total, torch.stack([*sums, target.sum(), target.square().sum()])


def _targets(batch: Decisions, expected: Tensor, value_taken: Tensor, trace: float) -> Tensor:
    targets = np.empty(len(batch), np.float32)
    values = expected.cpu().numpy(), value_taken.detach().cpu().numpy()
    expected_sarsa(batch.hand, batch.side, batch.reward, *values, trace, targets)
    return torch.from_numpy(targets)


@compiled
def expected_sarsa(
    hand: Array,
    side: Array,
    reward: Array,
    expected: Array,
    value_taken: Array,
    trace: float,
    targets: Array,
) -> None:
    """Lambda-returns with control variates (Sutton and Barto, 2018, section 12.9).

    The critic sees the whole state, so the next decision's value serves whoever makes it.
    """
    for now in range(len(hand) - 1, -1, -1):
        then = now + 1
        if then == len(hand) or hand[then] != hand[now]:
            targets[now] = reward[now]
        else:
            later = expected[then] + trace * (targets[then] - value_taken[then])
            targets[now] = later if side[then] == side[now] else -later
