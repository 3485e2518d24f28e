"""Regularised PPO, with a critic of every choice that sees all the cards.

Self-play by plain policy gradient circles round an equilibrium without closing in. A pull toward
a slowly moving reference damps the circling, as in magnetic mirror descent (Sokota et al., 2023).
"""

import numpy as np
import torch
from torch import Tensor

from truc_agents.training.networks.mlp import Mlp
from truc_agents.training.rollout import Decisions
from truc_agents.training.run.settings import Ppo
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array

MEASURES = ("policy", "value", "entropy", "pull", "kl", "clipped", "target", "target_squared")
_BARRED = -1e9  # the logit of a place that holds no choice
_RARE = 0.02  # a less likely choice is corrected only in part, which bounds the noise


def loss(
    networks: tuple[Mlp, Mlp, Mlp], batch: Decisions, ppo: Ppo, entropy: float
) -> tuple[Tensor, Tensor]:
    """The loss and the MEASURES, each summed over the decisions. Tensors are [places, n]."""
    actor, reference, critic = networks
    open_places, old = (
        torch.from_numpy(np.ascontiguousarray(array.T)).to(actor.device).float()
        for array in (batch.open, batch.policy)
    )
    taken = torch.from_numpy(batch.taken).to(actor.device)[None]
    barred = (1 - open_places) * _BARRED

    values = critic(batch.rows)
    value_taken = values.gather(0, taken)[0]
    with torch.no_grad():
        target = _targets(batch, (old * values).sum(0), value_taken, ppo.trace).to(actor.device)
        advantages = corrected_advantages(values, old, taken, target)
        anchor = (reference(batch.rows) + barred).log_softmax(0) if ppo.pull else None
    value_loss = (value_taken - target).square().sum()

    logits = actor(batch.rows) + barred
    logs, policy = logits.log_softmax(0), logits.softmax(0)
    with torch.no_grad():
        # PPO's clip (Schulman et al., 2017), for every choice: one that has moved far enough
        # the right way gains nothing more.
        clipped = (policy - old) * advantages.sign() > ppo.clip * old
        gains = advantages * ~clipped
        drift = torch.zeros_like(logs) if anchor is None else logs - anchor
        costs = ppo.pull * drift + entropy * logs - gains
    # The probabilities sum to 1, so holding `costs` fixed leaves the gradient as it is.
    barrier = ppo.barrier * entropy * (logs * open_places).sum()
    total = (policy * costs).sum() - barrier + value_loss / 2

    with torch.no_grad():
        kl = (old * (old.clamp_min(1e-30).log() - logs)).sum()
        policy_loss, spread, pulled = ((policy * part).sum() for part in (gains, logs, drift))
        sums = (-policy_loss, value_loss, -spread, pulled, kl, clipped.gather(0, taken).sum())
        return total, torch.stack([*sums, target.sum(), target.square().sum()])


def corrected_advantages(values: Tensor, policy: Tensor, taken: Tensor, target: Tensor) -> Tensor:
    """Each choice's advantage: the critic's guess, corrected by what the taken one then brought.

    The correction is weighted so that the critic's errors cancel on average, and the critic only
    removes noise (as in Schmid et al., 2019). Left in, those errors are what gets exploited.
    """
    surprise = (target - values.gather(0, taken)) / policy.gather(0, taken).clamp_min(_RARE)
    values = values.scatter_add(0, taken, surprise)
    return values - (policy * values).sum(0)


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
