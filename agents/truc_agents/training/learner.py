"""The networks and all else that training changes, and one update of them."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from truc_agents.machine import R, T
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.loading import load
from truc_agents.policies.neural import NeuralPolicy
from truc_agents.policies.slots import output_count
from truc_agents.training.equity import Equity
from truc_agents.training.loss import MEASURES, loss
from truc_agents.training.measures import call_rates, loss_scalars
from truc_agents.training.networks.mlp import Encoder, Mlp
from truc_agents.training.optimiser import Soap
from truc_agents.training.rollout import Decisions, Rollout, roll_out
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.settings import Config
from truc_env.errors import TrucError, seed_sequence
from truc_env.policy import Policy

_WARM_UP = 20  # gradient steps
_REFERENCE = 0.1  # the share of the result's steps that the pull's reference averages over
_CRITIC_RATE = 0.4  # of the actor's; at the full rate the critic now and then diverges
_LEAGUE = 16  # past selves, taken at even steps through the run


@dataclass
class Clock:
    decisions: int = 0
    updates: int = 0
    gradient_steps: int = 0
    snapshots: int = 0
    seconds: float = 0.0


def _each(pool: Executor | None, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """Like `map`, with the first job done here while the pool does the others."""
    others = (map if pool is None else pool.map)(work, jobs[1:])
    return [work(jobs[0]), *others]


class Learner:
    """Each worker thread plays its own hands and takes their gradient; the sums are applied."""

    def __init__(self, config: Config, ranks: Ranks, opponent: Policy | None) -> None:
        self.config, self._ranks, self._opponent = config, ranks, opponent
        device = ranks.device(config.device)
        rules, network = config.rules, config.network
        rng = np.random.default_rng(seed_sequence(config.seed))
        self.encoder = encoder = Encoder(rules)
        self.actor, self.critic = (
            Mlp(rules, bounds, [*[width] * network.depth, output_count(rules)], rng).to(device)
            for bounds, width in (
                (encoder.actor_bounds, network.width),
                (encoder.critic_bounds, network.critic_width),
            )
        )
        if config.start_from is not None:
            self._start_from(config.start_from)
        # The actor's weights, averaged over a long time for the result, and a short for the pull.
        self.average = copy.deepcopy(self.actor).requires_grad_(False)
        self._reference = copy.deepcopy(self.average)
        self._league = [
            copy.deepcopy(self.average) for _ in range(_LEAGUE * bool(config.ppo.league))
        ]
        self._optimisers = {"actor": Soap(self.actor), "critic": Soap(self.critic)}
        self._parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.equity = Equity(rules, config.episode)
        self.clock = Clock()

    def _start_from(self, agent: str) -> None:
        policy = load(agent, self.config.rules)
        if not isinstance(policy, NeuralPolicy):
            raise TrucError(f"start_from needs a trained network, and {agent} is not one.")
        width, depth = policy.width, policy.depth
        if (width, depth) != (self.config.network.width, self.config.network.depth):
            raise TrucError(f"to start from {agent}, set width = {width} and depth = {depth}.")
        for parameter, array in zip(self.actor.parameters(), policy.parameters, strict=True):
            parameter.data.copy_(torch.tensor(array))
        self.actor.refresh()

    @property
    def progress(self) -> float:
        return self.config.progress(self.clock.decisions, self.clock.seconds)

    def _rival(self, rng: np.random.Generator) -> Policy | None:
        """Who takes the other side, if not the actor itself."""
        if self._league and rng.random() < self.config.ppo.league:
            past = self._league[rng.integers(self.clock.snapshots)]
            return NeuralPolicy(self.config.rules, past.arrays())
        return self._opponent

    def update(self, pool: Executor | None, workers: int) -> dict[str, float]:
        """Play a batch of hands and learn from it. Gives the scalars to log."""
        ppo, clock, ranks, progress = self.config.ppo, self.clock, self._ranks, self.progress
        if self._league and clock.snapshots <= progress * _LEAGUE:
            self._league[clock.snapshots].load_state_dict(self.actor.state_dict())
            clock.snapshots += 1
        entropy = ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
        rate = ppo.learning_rate * (0.05 + 0.95 * (1 - progress) ** 1.5)

        def play(worker: int) -> Rollout:
            stream = seed_sequence(self.config.seed, clock.updates, ranks.rank, worker)
            rng, hands = np.random.default_rng(stream), -(-ppo.hands // (workers * ranks.size))
            return roll_out(self.actor, self.encoder, self.equity, self._rival(rng), hands, rng)

        def gradient(batch: Decisions) -> Tensor:
            networks = self.actor, self._reference, self.critic
            total, measures = loss(networks, batch, ppo, entropy)
            gradients = torch.autograd.grad(total, self._parameters)
            count = measures.new_tensor([len(batch)])
            return torch.cat([count, measures, *(g.ravel() for g in gradients)])

        shared = self._opponent is None or getattr(self._opponent, "thread_safe", False)
        rollouts = _each(pool if shared else None, play, range(workers))
        totals = np.zeros(1 + len(MEASURES))
        for _ in range(ppo.epochs):
            splits = (r.decisions.split(ppo.minibatches, r.hands) for r in rollouts)
            for batches in zip(*splits, strict=True):
                summed = ranks.sum(torch.stack(_each(pool, gradient, batches)).sum(0))
                if not summed.sum().isfinite():
                    raise FloatingPointError("the loss")
                totals += summed[: len(totals)].cpu().numpy()
                self._step(pool, summed[len(totals) :] / summed[0].clamp_min(1), rate)
        counts = np.sum([np.append(r.outcomes, r.moves) for r in rollouts], axis=0)
        counts = ranks.sum(torch.from_numpy(counts)).numpy()
        self.equity.learn(counts[:-1].reshape(self.equity.counts.shape))
        clock.decisions += max(round(counts[-1]), 1)
        clock.updates += 1
        schedule = {"schedule/learning_rate": rate, "schedule/entropy_weight": entropy}
        return loss_scalars(totals) | call_rates(rollouts[0].decisions) | schedule

    def _step(self, pool: Executor | None, gradient: Tensor, rate: float) -> None:
        self.clock.gradient_steps += 1
        step = self.clock.gradient_steps
        pieces = gradient.split([parameter.numel() for parameter in self._parameters])
        shaped = [piece.view_as(p) for piece, p in zip(pieces, self._parameters, strict=True)]
        halves = shaped[: len(shaped) // 2], shaped[len(shaped) // 2 :]
        rate *= min(1, step / _WARM_UP)

        def apply(name: str) -> None:
            if name == "critic":
                return self._optimisers[name].step(halves[1], _CRITIC_RATE * rate, step)
            self._optimisers[name].step(halves[0], rate, step)
            steps = self.config.ppo.average * (step - 1)
            self.average.approach(self.actor, 1 / (1 + steps))
            self._reference.approach(self.actor, 1 / (1 + _REFERENCE * steps))
            self._reference.refresh()

        _each(pool, apply, ("actor", "critic"))

    def _tensors(self) -> dict[str, Tensor]:
        groups = {
            "average": self.average.state_dict(),
            "reference": self._reference.state_dict(),
            "actor": self.actor.state_dict(),
            "critic": self.critic.state_dict(),
            **{f"league.{n}": past.state_dict() for n, past in enumerate(self._league)},
            **{
                f"optimiser.{name}": optimiser.state for name, optimiser in self._optimisers.items()
            },
        }
        return {
            f"{group}.{name}": t for group, named in groups.items() for name, t in named.items()
        }

    def checkpoint(self) -> Checkpoint:
        config = self.config
        tensors = {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()}
        for name in self.average.state_dict():
            last = name.startswith(f"{config.network.depth}.")
            gain = np.float32(config.ppo.sharpen if last else 1)
            tensors[f"policy.{name}"] = gain * tensors[f"average.{name}"]
        tensors["equity"] = self.equity.counts
        training = asdict(self.clock) | {"settings": config.fixed()}
        return Checkpoint(
            config.rules, config.network.width, config.network.depth, tensors, training
        )

    def restore(self, checkpoint: Checkpoint) -> None:
        for name, tensor in self._tensors().items():
            # A checkpoint that has no reference was pulled toward its average.
            stored = name if name in checkpoint.tensors else name.replace("reference", "average")
            tensor.copy_(torch.tensor(checkpoint.tensors[stored]))
        for network in (self.actor, self._reference, self.critic):
            network.refresh()
        self.equity.counts = checkpoint.tensors["equity"]
        self.equity.refresh()
        for name in asdict(self.clock):
            setattr(self.clock, name, checkpoint.training[name])
