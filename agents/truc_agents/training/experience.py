"""A run's hands: shared between its threads and ranks, counted, and priced by the score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from truc_agents.training.batch import Batch
from truc_agents.training.encoder import Encoder
from truc_agents.training.equity import Equity
from truc_agents.training.hooks import Scalars, Shaping
from truc_agents.training.networks.accelerator import Runner
from truc_agents.training.rollout import Network, Rollout, roll_out
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.settings import Config
from truc_agents.training.run.workers import Workers
from truc_env.errors import seed_sequence
from truc_env.policy import Policy
from truc_env.rules.constants import ACCEPT, FOLD, NONE, RAISE


@dataclass
class Clock:
    decisions: int = 0
    updates: int = 0
    seconds: float = 0.0


class Experience:
    """Each update draws on random streams of its own, so a resumed run goes on exactly."""

    def __init__(self, config: Config, ranks: Ranks, shaping: Shaping | None) -> None:
        self.config, self.ranks, self.clock, self.workers = config, ranks, Clock(), Workers()
        self.encoder, self.equity = Encoder(config.rules), Equity(config.rules, config.episode)
        self.runner = Runner(self.encoder.actor_bounds, ranks.device(config.device), config.sparse)
        self.opponent: Policy | None = None
        self._shaping = shaping
        self.begin_update()

    def begin_update(self) -> None:
        self.rng = np.random.default_rng(seed_sequence(self.config.seed, self.clock.updates))
        self._rollouts: list[Rollout] = []

    def play(
        self, modules: Sequence[nn.Module], opponent: Policy | None, share: float
    ) -> tuple[list[Batch], float]:
        """Each network's decisions, and the first one's mean reward."""
        networks: list[Network] = [partial(self.runner, module.eval()) for module in modules]
        workers, first = range(self.workers.count), len(self._rollouts)
        hands = max(round(share * self.config.ppo.hands / (len(workers) * self.ranks.size)), 1)

        def play(worker: int) -> Rollout:
            stream = self.clock.updates, self.ranks.rank, first + worker
            rng = np.random.default_rng(seed_sequence(self.config.seed, *stream))
            return roll_out(
                networks, opponent, self.encoder, self.equity, self._shaping, hands, rng
            )

        shared = self._shaping is None and getattr(opponent, "thread_safe", opponent is None)
        rollouts = self.workers.map(play, workers) if shared else list(map(play, workers))
        self._rollouts += rollouts
        batches = []
        for decisions in zip(*(rollout.decisions for rollout in rollouts), strict=True):
            batch, *others = (Batch(part, self.encoder, self.runner) for part in decisions)
            batches.append(batch.join(*others) if others else batch)
        return batches, sum(rollout.reward for rollout in rollouts) / (hands * len(workers))

    def end_update(self) -> Scalars:
        """Count the update's hands. Gives how the first of them were played."""
        counts = np.zeros(self.equity.counts.size + 1)
        for rollout in self._rollouts:
            counts += np.append(rollout.outcomes, rollout.moves)
        counts = self.ranks.sum(torch.from_numpy(counts)).numpy()
        self.equity.learn(counts[:-1].reshape(self.equity.counts.shape))
        self.clock.decisions += max(round(counts[-1]), 1)
        self.clock.updates += 1
        return {
            f"play/{name}_rate": float(np.sum(rollout.decisions[0].taken == call) / offered)
            for rollout in self._rollouts[:1]
            for name, call in (("raise", RAISE), ("accept", ACCEPT), ("fold", FOLD))
            if (offered := np.sum(rollout.decisions[0].slots[:, call] != NONE))
        }
