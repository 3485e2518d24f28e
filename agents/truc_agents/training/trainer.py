"""What every algorithm is given: networks, optimisers, hands to learn from, and gradients."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.policies.importing import Diverged
from truc_agents.policies.loading import agent_name, load, policy_of
from truc_agents.policies.networks.accelerator import Runner
from truc_agents.policies.networks.mlp import Mlp
from truc_agents.policies.networks.policy import frozen
from truc_agents.policies.slots import output_count
from truc_agents.training.batch import Batch
from truc_agents.training.collector import Behaviour, Collector, is_agent
from truc_agents.training.hooks import ExtraLoss, Scalars
from truc_agents.training.replay_buffer import ReplayBuffer
from truc_agents.training.soap import Soap
from truc_env.agents.policy import ask
from truc_env.system.machine import R, T

Loss = Callable[[Batch], tuple[Tensor, Mapping[str, Tensor]]]


class Trainer:
    """What an algorithm has as `self.trainer`. It shares the work between threads and ranks.

    `config` has the settings, and `clock` the run's `decisions`, `updates` and `seconds` so far.
    `device` is where the tensors are, and `outputs` is the number of slots.
    """

    def __init__(
        self,
        collector: Collector,
        build_network: Callable[[], nn.Module],
        extra_loss: ExtraLoss | None,
    ) -> None:
        self.config, self.clock = collector.config, collector.clock
        self.device, self.outputs = collector.runner.device, output_count(self.config.rules)
        self._collector, self._workers = collector, collector.workers
        self._build_network, self._extra_loss = build_network, extra_loss
        bounds = {True: collector.encoder.critic_bounds, False: collector.encoder.side_bounds}
        self._critics = {r: Runner(b, self.device, self.config.sparse) for r, b in bounds.items()}

    @property
    def rng(self) -> np.random.Generator:
        """A generator that is seeded anew for each update, and is the same on every rank."""
        return self._collector.rng

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        return self.config.progress(self.clock.decisions, self.clock.seconds)

    def network(self) -> nn.Module:
        """A new network of the run's model, with the weights of `start_from` if there is one."""
        return self._build_network().to(self.device)

    def critic(self, rivals: bool = True) -> nn.Module:
        """A new MLP for `values`, with an output for each slot. It sees all the cards, or without
        `rivals` those of its own side."""
        self._collector.encoder.has_critic = True
        rules, network = self.config.rules, self.config.network
        inputs, outputs = self._critics[rivals].bounds.shape[1], self.outputs
        return Mlp(inputs, outputs, rules, network.critic_width, network.depth).to(self.device)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        """The run's optimiser, at its first learning rate."""
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        if self.config.optimiser == "adam":
            return torch.optim.AdamW(parameters, self.config.ppo.learning_rate, betas=(0.9, 0.99))
        return Soap(parameters, self.config.ppo.learning_rate)

    def memory(
        self, capacity: int, reservoir: bool = False, **notes: tuple[int, ...]
    ) -> ReplayBuffer:
        """A store for the latest decisions, or in a `reservoir` an even sample of all.

        `notes` gives the shapes of further tensors to keep. The store has `add(batch, **notes)` and
        `sample(count)`, which is `memory[memory.draw(count)]`. Its batches have only the views, the
        slots that were taken and the notes.
        """
        return ReplayBuffer(self._collector, capacity, reservoir, notes)

    def logits(self, network: nn.Module, batch: Batch) -> Tensor:
        """`network(batch.observations)`, by the sparse kernels if they compute the same."""
        return self._collector.runner(network, batch._columns.rows)

    def values(self, critic: nn.Module, batch: Batch, rivals: bool = True) -> Tensor:
        """float32[n, outputs]: the critic's value of each slot. `rivals` is as it was made."""
        batch._require("hidden cards")
        return self._critics[rivals](critic, batch._columns.rows)

    def at_stake(self, batch: Batch) -> Tensor:
        """float32[n, 1]: the reward that hangs on each decision's stake, which is at least 1."""
        stakes = self._collector.equity.at_stake(batch.views)
        return torch.tensor(stakes[:, None], dtype=torch.float32, device=self.device)

    def extra_loss(self, batch: Batch, logits: Tensor) -> Tensor:
        """The user's term for the loss, or zero."""
        return logits.new_zeros(()) if self._extra_loss is None else self._extra_loss(batch, logits)

    def play(self, network: Any, against: Any = None, share: float = 1.0) -> Batch:
        """A network's decisions in a `share` of the update's hands.

        It plays `against`, or else the run's `opponent`, or else itself. Either side may also be
        any agent, or a function from a batch to its slots' probabilities. `batch.notes["lot"]` is
        a random number that stays the same for a seat throughout a hand: use it to choose between
        policies.
        """
        opponent = self._collector.opponent if against is None else self._loaded(against)
        if isinstance(opponent, nn.Module) and not is_agent(opponent):
            opponent = frozen(opponent, self.config.rules)
        return self._collector.play(self._learner(network), opponent, share)

    def _loaded(self, agent: Any) -> Any:
        if callable(agent) and not is_agent(agent):
            return agent
        return load(agent, self.config.rules, episode=self.config.episode)

    def _learner(self, network: Any) -> nn.Module | Behaviour:
        if not is_agent(network := self._loaded(network)):
            return network
        policy = policy_of(network, agent_name(network))
        alone = nullcontext() if getattr(policy, "thread_safe", False) else threading.Lock()

        def behaviour(batch: Batch) -> Tensor:
            """A fold that answers nothing has no slot, so the agent plays on instead."""
            with alone:
                chances = batch.in_slots(ask(policy, batch.views)) + 1e-12 * batch.mask
            return chances / chances.sum(1, keepdim=True)

        return behaviour

    def traverse(self, network: Any, share: float = 1.0) -> Batch:
        """Like `play`, but in each hand one seat tries every slot, and the others draw one.

        Its decisions have the note `traverses`, and in `values` what each slot brought it.
        """
        return self._collector.traverse(self._learner(network), share)

    def backward(self, loss: Loss, batch: Batch, *networks: nn.Module) -> Scalars:
        """Set each `grad` of the networks to the gradient of a loss, over all threads and ranks.

        `loss(part)` gives its mean over a part of the batch, and a dict of means to measure. The
        result is that dict, for the whole batch. Several threads may call `loss` at once.
        """
        parameters = [p for each in networks for p in each.parameters() if p.requires_grad]
        names: list[str] = []

        def summed(part: Batch) -> Tensor:
            mean, measures = loss(part)
            names[:] = measures
            gradients = torch.autograd.grad(mean, parameters, materialize_grads=True)
            means = [mean.new_ones(()), mean, *measures.values(), *gradients]
            sums = torch.cat([each.detach().ravel() for each in means]) * len(part)
            return sums if len(part) else sums.nan_to_num()

        for network in networks:
            network.train()
        parts = self._workers.map(summed, batch.split(self._workers.count))
        for network in networks:
            network.eval()
        sums = self._collector.ranks.sum(sum(parts[1:], parts[0]))
        if not sums.sum().isfinite():
            raise Diverged("the loss")
        sizes = [2, len(names), *(parameter.numel() for parameter in parameters)]
        _, measures, *gradients = (sums / sums[0].clamp_min(1)).split(sizes)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.view_as(parameter)
        return dict(zip(names, measures.tolist(), strict=True))

    def mean(self, values: Tensor) -> float:
        """The mean of some numbers from a batch, over all ranks."""
        sums = torch.stack([values.sum(), values.new_tensor(values.numel())])
        total, count = self._collector.ranks.sum(sums.double()).tolist()
        return float(total / max(count, 1))

    def step(self, *optimisers: torch.optim.Optimizer) -> None:
        """Take these optimisers' steps, side by side. No two may share a parameter."""
        self._workers.map(lambda optimiser: optimiser.step(), optimisers)

    def map(self, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
        """Like `map`, on the run's threads."""
        return self._workers.map(work, jobs)
