"""Playing the hands for one update."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from truc_agents.policies.choices import choices
from truc_agents.training.equity import Equity
from truc_agents.training.networks import Encoder, Mlp
from truc_env.engine import match
from truc_env.engine.state import NONE, Array
from truc_env.observation import as_bytes
from truc_env.policy import Policy, choose, sample
from truc_env.tables import Tables

BARRED = -1e9  # the logit of a place that holds no choice


@dataclass(frozen=True)
class Decisions:
    """The learner's decisions that had more than one choice, hand by hand and in order."""

    rows: Array  # for the Encoder
    open: Array  # bool[n, places]: the choices
    policy: Array  # float32[n, places]: their probabilities when the hand was played
    taken: Array
    hand: Array
    side: Array  # 0 for the side that led the hand
    reward: Array  # what the hand paid that side

    def __len__(self) -> int:
        return len(self.taken)

    def __getitem__(self, rows: slice) -> "Decisions":
        return Decisions(*(column[rows] for column in vars(self).values()))

    def split(self, parts: int, hands: int) -> Iterator["Decisions"]:
        """Minibatches of whole hands, which are already in random order."""
        cuts = np.searchsorted(self.hand, np.linspace(0, hands, parts + 1))
        return (self[start:end] for start, end in itertools.pairwise(cuts))


@dataclass(frozen=True)
class Rollout:
    decisions: Decisions
    outcomes: Array  # counts for `Equity.learn`
    hands: int
    moves: int  # all the learner's decisions, also those with one choice


def log_policy(actor: Mlp, rows: Array, open_places: Tensor) -> Tensor:
    """[places, n]: with the long axis last, torch's sums over a few places are far faster."""
    logits = actor(rows).T.contiguous()
    return logits.masked_fill(~open_places, BARRED).log_softmax(0)


def places_first(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array.T)).to(device)


@torch.no_grad()
def roll_out(
    actor: Mlp,
    encoder: Encoder,
    equity: Equity,
    opponent: Policy | None,
    hands: int,
    rng: np.random.Generator,
) -> Rollout:
    """Play hands to their ends. With no opponent the actor takes every seat."""
    role, ours, theirs = equity.deal(hands, rng)
    tables = Tables(equity.rules, rng.integers(2**64, size=hands, dtype=np.uint64), match.ONE_HAND)
    tables.state["dealer"] = equity.rules.players - 1  # side 0 leads, so a role is a side
    tables.state["score"][tables.all, role] = ours
    tables.state["score"][tables.all, 1 - role] = theirs
    tables.redeal(tables.all)

    steps, moves = [], 0
    live = tables.all
    while len(live):
        views, side = tables.views(live), tables.seat[live] & 1
        options, free = choices(views)
        actions = options.max(axis=1).astype(np.int64)  # right wherever there is just one
        moves += len(live)
        if opponent is not None:
            others = np.flatnonzero(side != role[live])
            moves -= len(others)
            if len(others):
                actions[others] = choose(opponent, views[others], rng)
            free = free[side[free] == role[live[free]]]
        rows = encoder.rows(as_bytes(views.records)[free], tables.state, live[free])
        open_places = options[free] != NONE
        logs = log_policy(actor, rows, places_first(open_places, actor.device))
        policy = logs.exp().T.contiguous().cpu().numpy()
        if not np.isfinite(policy).all():
            raise FloatingPointError("the policy")
        taken = sample(policy, rng)
        actions[free] = options[free, taken]
        steps.append((rows, open_places, policy, taken, live[free], side[free]))
        status, _ = tables.play(live, actions)
        live = live[status == match.GOES_ON]

    points = tables.state["points"]
    outcome = np.searchsorted(
        equity.points, points[tables.all, role] - points[tables.all, 1 - role]
    )
    outcomes = np.zeros_like(equity.counts)
    np.add.at(outcomes, (role, ours, theirs, outcome), 1)
    if opponent is None:  # the same hands, as the other side saw them
        outcomes = outcomes + outcomes[::-1, :, :, ::-1].swapaxes(1, 2)

    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    order = np.argsort(columns[-2], kind="stable")
    rows, open_places, policy, taken, hand, side = (column[order] for column in columns)
    paid = equity.rewards[role, ours, theirs, outcome][hand]
    reward = np.where(side == role[hand], paid, -paid).astype(np.float32)
    decisions = Decisions(rows, open_places, policy, taken, hand, side, reward)
    return Rollout(decisions, outcomes, hands, moves)
