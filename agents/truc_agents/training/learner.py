"""The networks and all else that training changes, and one update of them."""

import copy
from concurrent.futures import Executor
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from truc_agents.policies.checkpoint import Checkpoint, layer_sizes
from truc_agents.training.config import Config
from truc_agents.training.equity import Equity
from truc_agents.training.loss import MEASURES, loss
from truc_agents.training.measures import call_rates, loss_scalars
from truc_agents.training.networks import Encoder, Mlp
from truc_agents.training.optimiser import Soap
from truc_agents.training.rollout import Decisions, Rollout, roll_out
from truc_env.errors import seed_sequence
from truc_env.policy import Policy

_WARM_UP = 20  # gradient steps


@dataclass
class Clock:
    decisions: int = 0
    updates: int = 0
    gradient_steps: int = 0
    seconds: float = 0.0


class Learner:
    """Each worker thread plays its own hands and takes their gradient; the sums are applied."""

    def __init__(self, config: Config, device: torch.device, opponent: Policy | None) -> None:
        self.config, self.opponent = config, opponent
        rules, network = config.rules, config.network
        rng = np.random.default_rng(seed_sequence(config.seed))
        self.encoder = Encoder(rules, device)
        sizes = layer_sizes(rules, network.width, network.depth)
        critic_sizes = [self.encoder.critic_size, *[network.critic_width] * network.depth, sizes[-1]]
        self.actor = Mlp(rules, sizes, rng).to(device)
        self.critic = Mlp(rules, critic_sizes, rng).to(device)
        # The actor's weights, averaged over time: the reference of the pull, and the result.
        self.average = copy.deepcopy(self.actor).requires_grad_(False)
        self._optimisers = {"actor": Soap(self.actor), "critic": Soap(self.critic)}
        self._parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.equity = Equity(rules, config.episode)
        self.clock = Clock()

    def update(self, pool: Executor, workers: int) -> dict[str, float]:
        """Play a batch of hands and learn from it. Gives the scalars to log."""
        ppo, clock = self.config.ppo, self.clock
        progress = self.config.progress(clock.decisions, clock.seconds)
        entropy = ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
        rate = ppo.learning_rate * (1 - 0.98 * progress)

        def play(worker: int) -> Rollout:
            rng = np.random.default_rng(seed_sequence(self.config.seed, clock.updates, worker))
            hands = -(-ppo.hands // workers)
            return roll_out(self.actor, self.encoder, self.equity, self.opponent, hands, rng)

        def gradient(batch: Decisions) -> Tensor:
            networks = self.actor, self.average, self.critic
            total, measures = loss(networks, self.encoder, batch, ppo, entropy)
            gradients = torch.autograd.grad(total, self._parameters)
            count = measures.new_tensor([len(batch)])
            return torch.cat([count, measures, *(g.ravel() for g in gradients)])

        shared = self.opponent is None or getattr(self.opponent, "thread_safe", False)
        rollouts = list((pool.map if shared else map)(play, range(workers)))
        totals = np.zeros(1 + len(MEASURES))
        for _ in range(ppo.epochs):
            splits = (r.decisions.split(ppo.minibatches, r.hands) for r in rollouts)
            for batches in zip(*splits, strict=True):
                summed = torch.stack(list(pool.map(gradient, batches))).sum(0)
                if not summed.sum().isfinite():
                    raise FloatingPointError("the loss")
                totals += summed[: len(totals)].cpu().numpy()
                self._step(pool, summed[len(totals) :] / summed[0].clamp_min(1), rate)
        self.equity.learn(sum(rollout.outcomes for rollout in rollouts))
        clock.decisions += max(round(totals[0] / ppo.epochs), 1)
        clock.updates += 1
        schedule = {"schedule/learning_rate": rate, "schedule/entropy_weight": entropy}
        return loss_scalars(totals) | call_rates(rollouts[0].decisions) | schedule

    def _step(self, pool: Executor, gradient: Tensor, rate: float) -> None:
        self.clock.gradient_steps += 1
        step = self.clock.gradient_steps
        pieces = gradient.split([parameter.numel() for parameter in self._parameters])
        shaped = [piece.view_as(p) for piece, p in zip(pieces, self._parameters, strict=True)]
        halves = shaped[: len(shaped) // 2], shaped[len(shaped) // 2 :]
        rate *= min(1, step / _WARM_UP)
        list(pool.map(lambda o, g: o.step(g, rate, step), self._optimisers.values(), halves))
        share = 1 / (1 + self.config.ppo.average * (step - 1))
        with torch.no_grad():
            for mean, latest in zip(self.average.parameters(), self.actor.parameters(), strict=True):
                mean.lerp_(latest, share)

    def _tensors(self) -> dict[str, Tensor]:
        groups = {
            "policy": self.average.state_dict(),
            "actor": self.actor.state_dict(),
            "critic": self.critic.state_dict(),
            **{f"optimiser.{name}": optimiser.state for name, optimiser in self._optimisers.items()},
        }
        return {f"{group}.{name}": t for group, named in groups.items() for name, t in named.items()}

    def checkpoint(self) -> Checkpoint:
        config = self.config
        tensors = {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()}
        tensors["equity"] = self.equity.counts
        training = asdict(self.clock) | {"config": config.toml()}
        return Checkpoint(config.rules, config.network.width, config.network.depth, tensors, training)

    def restore(self, checkpoint: Checkpoint) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(checkpoint.tensors[name]))
        self.equity.counts = checkpoint.tensors["equity"]
        self.equity.refresh()
        self.clock = Clock(**{name: checkpoint.training[name] for name in asdict(self.clock)})
