"""A run's hands: shared between its threads and ranks, counted, and priced by the score."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.policies.importing import Diverged
from truc_agents.policies.networks.accelerator import Runner
from truc_agents.policies.neural import softmax
from truc_agents.training.batch import Batch, Columns
from truc_agents.training.encoder import Encoder
from truc_agents.training.equity import Equity
from truc_agents.training.hooks import Scalars, Shaping
from truc_agents.training.rollout import Chooser, Rollout, roll_out
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.settings import Config
from truc_agents.training.run.workers import MAX_WORKERS, Workers
from truc_agents.training.traversal import traverse
from truc_env.agents.player import is_player
from truc_env.agents.policy import Policy
from truc_env.engine.state import Array
from truc_env.errors import TrucError, seed_sequence
from truc_env.rules.constants import ACCEPT, FOLD, NONE, RAISE

_HANDS_A_CORE = 512  # with fewer, the threads would mostly wait for each other's Python

Behaviour = Callable[[Batch], Tensor]  # gives the slots' probabilities


@dataclass
class Clock:
    decisions: int = 0
    updates: int = 0
    seconds: float = 0.0


class Collector:
    """Each update draws on random streams of its own, so a resumed run goes on exactly."""

    def __init__(
        self, config: Config, ranks: Ranks, shaping: Shaping | None, spars: bool = False
    ) -> None:
        self.config, self.ranks, self.clock, self.workers = config, ranks, Clock(), Workers()
        self.encoder = Encoder(config.rules, spars)
        self.equity = Equity(config.rules, config.episode)
        self.runner = Runner(self.encoder.actor_bounds, ranks.device(config.device), config.sparse)
        self.opponent: Policy | None = None
        self.shaping = shaping
        self.begin_update()

    def threads(self, policy: nn.Module) -> AbstractContextManager[None]:
        """Where the run's cores are at work. Users' code is called from one thread."""
        cores = self.ranks.cores(self.config.threads)
        if not self.runner.accelerates(policy) or self.config.extra_loss is not None:
            return self.workers.running(1, cores)
        cores = min(cores, max(self.config.ppo.hands // self.ranks.size // _HANDS_A_CORE, 1))
        return self.workers.running(min(cores, MAX_WORKERS), cores)

    def begin_update(self) -> None:
        self.rng = np.random.default_rng(seed_sequence(self.config.seed, self.clock.updates))
        self._rollouts: list[Rollout] = []
        self._hands = 0

    def play(
        self, player: nn.Module | Behaviour, against: Policy | Behaviour | None, share: float
    ) -> Batch:
        opponent, rival = against, None
        if against is not None and not is_agent(against):
            opponent, rival = None, self._chooser(cast(Behaviour, against))
        choose, given = self._chooser(player), (rival, self.encoder, self.equity, self.shaping)
        shared = self.shaping is None and getattr(opponent, "thread_safe", opponent is None)
        return self._share(
            lambda *hands: roll_out(choose, cast(Policy, opponent), *given, *hands), share, shared
        )

    def traverse(self, player: nn.Module | Behaviour, share: float) -> Batch:
        if self.opponent is not None or self.shaping is not None:
            raise TrucError(
                f"{self.config.algorithm} walks the game's tree in self-play, "
                "so it takes no opponent and no shaping."
            )
        choose, given = self._chooser(player), (self.encoder, self.equity)
        batch = self._share(lambda *hands: traverse(choose, *given, *hands), share, True)
        return replace(batch, _lacks=("returns",))

    def _chooser(self, player: nn.Module | Behaviour) -> Chooser:
        def by_logits(decisions: Columns, lots: Array) -> Array:
            assert isinstance(player, nn.Module)
            policy = _finite(self.runner(player, decisions.rows))
            softmax(policy, decisions.slots)
            return policy

        def by_behaviour(decisions: Columns, lots: Array) -> Array:
            policy, slots = _finite(player(self._batch(decisions, {"lot": lots}))), decisions.slots
            if policy.shape != slots.shape or not (
                np.allclose(policy.sum(1), 1, atol=1e-3) and not policy[slots == NONE].any()
            ):
                raise TrucError(
                    "a behaviour must give probabilities[n, outputs] of the open slots."
                )
            return policy

        if not isinstance(player, nn.Module):
            return by_behaviour
        player.eval()
        return by_logits

    def _share(self, job: Callable[..., Rollout], share: float, threaded: bool) -> Batch:
        """Call `job(hands, rng)` for each worker's part of the hands."""
        workers, first = range(self.workers.count), len(self._rollouts)
        hands = max(round(share * self.config.ppo.hands / (len(workers) * self.ranks.size)), 1)

        def play(worker: int) -> Rollout:
            stream = self.clock.updates, self.ranks.rank, first + worker
            return job(hands, np.random.default_rng(seed_sequence(self.config.seed, *stream)))

        rollouts = self.workers.map(play, workers) if threaded else list(map(play, workers))
        self._rollouts += rollouts
        for each in rollouts:
            each.decisions.hand[:] += self._hands
            self._hands = max(self._hands + hands, each.decisions.hand.max(initial=0) + 1)
        batch, *others = (self._batch(each.decisions, each.notes) for each in rollouts)
        return batch.join(*others) if others else batch

    def _batch(self, columns: Columns, notes: dict[str, Array]) -> Batch:
        tensors = {name: torch.from_numpy(n).to(self.runner.device) for name, n in notes.items()}
        return Batch(columns, self.encoder, self.runner, tensors)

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


def is_agent(value: object) -> bool:
    return hasattr(value, "probabilities") or is_player(value)


def _finite(outputs: Tensor) -> Array:
    array = np.array(outputs.float().cpu().numpy(), order="C")
    if not np.isfinite(array).all():
        raise Diverged("the policy")
    return array
