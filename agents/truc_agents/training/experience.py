"""A run's hands: shared between its threads and ranks, counted, and priced by the score."""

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

    def __init__(
        self, config: Config, ranks: Ranks, shaping: Shaping | None, spars: bool = False
    ) -> None:
        self.config, self.ranks, self.clock, self.workers = config, ranks, Clock(), Workers()
        self.encoder, self.equity = (
            Encoder(config.rules, spars),
            Equity(config.rules, config.episode),
        )
        self.runner = Runner(self.encoder.actor_bounds, ranks.device(config.device), config.sparse)
        self.opponent: Policy | None = None
        self._shaping = shaping
        self.begin_update()

    def begin_update(self) -> None:
        self.rng = np.random.default_rng(seed_sequence(self.config.seed, self.clock.updates))
        self._rollouts: list[Rollout] = []

    def play(self, module: nn.Module, opponent: Policy | None, share: float) -> Batch:
        network: Network = partial(self.runner, module.eval())
        workers, first = range(self.workers.count), len(self._rollouts)
        hands = max(round(share * self.config.ppo.hands / (len(workers) * self.ranks.size)), 1)

        def play(worker: int) -> Rollout:
            stream = self.clock.updates, self.ranks.rank, first + worker
            rng = np.random.default_rng(seed_sequence(self.config.seed, *stream))
            return roll_out(network, opponent, self.encoder, self.equity, self._shaping, hands, rng)

        shared = self._shaping is None and getattr(opponent, "thread_safe", opponent is None)
        rollouts = self.workers.map(play, workers) if shared else list(map(play, workers))
        self._rollouts += rollouts
        batch, *others = (Batch(each.decisions, self.encoder, self.runner) for each in rollouts)
        return batch.join(*others) if others else batch

    def end_update(self) -> Scalars:
        """Count the update's hands. Gives how the agent played the first of them."""
        counts = np.zeros(self.equity.counts.size + 1)
        for rollout in self._rollouts:
            counts[:-1] += rollout.outcomes.ravel()
            counts[-1] += rollout.moves
        counts = self.ranks.sum(torch.from_numpy(counts)).numpy()
        self.equity.learn(counts[:-1].reshape(self.equity.counts.shape))
        self.clock.decisions += max(round(counts[-1]), 1)
        self.clock.updates += 1
        if not self._rollouts:
            return {}
        made = self._rollouts[0].decisions
        own = ~self.encoder.spars(made.rows)
        return {
            f"play/{name}_rate": float(np.sum(own & (made.taken == call)) / offered)
            for name, call in (("raise", RAISE), ("accept", ACCEPT), ("fold", FOLD))
            if (offered := np.sum(own & (made.slots[:, call] != NONE)))
        }
