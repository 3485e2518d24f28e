"""The trainer's arithmetic, against plainer ways of getting the same numbers."""

import numpy as np
import pytest
import torch

from support import random_actions, random_views
from truc_agents.policies.strength import no_results, open_results
from truc_agents.training.equity import Equity
from truc_agents.training.loss import corrected_advantages, expected_sarsa, loss
from truc_agents.training.networks.mlp import Encoder, Mlp, thin
from truc_agents.training.rollout import roll_out
from truc_agents.training.run.settings import Ppo
from truc_env import Rules
from truc_env.engine import match
from truc_env.tables.tables import Tables, table_seeds
from truc_env.views.observation import as_bytes, layout


@pytest.mark.parametrize(("width", "depth"), [(21, 1), (64, 2), (150, 3)])
@pytest.mark.parametrize("preset", ["catalan", "paulista"])
def test_the_cpu_path_gives_the_outputs_and_gradients_of_the_device_path(preset, width, depth, rng):
    rules = Rules.load(preset)
    tables, encoder = Tables(rules, table_seeds(200, 0)), Encoder(rules)
    views = list(random_views(rules, 200, 12))[-1]
    rows = encoder.rows(as_bytes(views.records), tables.state, tables.all, no_results(200))
    network = Mlp(rules, encoder.critic_bounds, [width] * depth + [6], rng)
    for parameter in network.parameters():
        parameter.data += torch.tensor(rng.normal(0, 0.1, parameter.shape), dtype=torch.float32)
    network.refresh()
    gradients = rng.permuted(np.tile([[-2], [-1], [0], [0.5], [1], [3]], 200), axis=0)
    gradients = torch.tensor(
        gradients, dtype=torch.float32
    )  # columns of one size, so none is thinned
    sparse, dense = (
        [outputs, *torch.autograd.grad((outputs * gradients).sum(), list(network.parameters()))]
        for outputs in (network(rows), network.dense(rows))
    )
    torch.testing.assert_close(sparse, dense, atol=1e-3, rtol=1e-4)


def test_the_actor_is_given_the_observation_alone():
    assert np.array_equal(Encoder(Rules()).actor_bounds, layout(Rules()).bounds)


def test_credit_follows_each_seats_own_side_when_turns_do_not_alternate():
    hand, side = np.array([0, 0, 0, 1]), np.array([0, 1, 1, 0], np.int8)
    reward, expected = np.float32([2, -2, -2, 1]), np.float32([0, 0.5, -1, 0])
    targets = np.zeros(4, np.float32)
    expected_sarsa(hand, side, reward, expected, expected, 1.0, targets)
    assert targets.tolist() == reward.tolist()
    expected_sarsa(hand, side, reward, expected, expected, 0.0, targets)
    assert targets.tolist() == [-0.5, -1, -2, 1]


def test_a_wrong_critic_gives_the_true_advantages_on_average():
    policy, true = torch.tensor([[0.6], [0.3], [0.1]]), torch.tensor([[1.0], [-0.5], [2.0]])
    guess = torch.tensor([[-3.0], [0.2], [0.0]])
    mean = sum(
        policy[n] * corrected_advantages(guess, policy, torch.tensor([[n]]), true[n])
        for n in range(3)
    )
    torch.testing.assert_close(mean, true - (policy * true).sum())


def test_thinning_drops_most_small_slopes_and_keeps_their_sum(rng):
    kind = rng.random(200_000) < 0.1
    gradients = np.where(kind, 10, rng.random((2, len(kind))) * [[0.5], [-0.1]]).astype(np.float32)
    thinned = gradients.copy()
    thin(thinned)
    assert np.array_equal(thinned[:, kind], gradients[:, kind])
    assert thinned[:, ~kind].any(axis=0).mean() < 0.2
    assert thinned[:, ~kind].sum(axis=1) == pytest.approx(gradients[:, ~kind].sum(axis=1), rel=0.02)


class Outputs:
    """A network that gives these outputs."""

    device = torch.device("cpu")

    def __init__(self, rng, count):
        self.tensor = torch.tensor(rng.normal(size=(6, count)).astype("f4"), requires_grad=True)

    def __call__(self, rows):
        return self.tensor


def test_the_loss_has_the_gradient_of_the_objective_as_it_is_usually_written(rng):
    rules, ppo, entropy = Rules(), Ppo(pull=0.7, barrier=0.3, trace=1), 0.2
    encoder = Encoder(rules)
    player = Mlp(rules, encoder.actor_bounds, [8, 6], rng)
    batch = roll_out(player, encoder, Equity(rules, "hand"), None, 50, rng).decisions
    actor, reference, critic = networks = [Outputs(rng, len(batch)) for _ in range(3)]
    (found,) = torch.autograd.grad(loss(networks, batch, ppo, entropy)[0], actor.tensor)

    legal, old, taken = map(torch.tensor, (batch.open.T, batch.policy.T, batch.taken[None]))
    values, targets = critic.tensor.detach(), np.zeros(len(batch), np.float32)
    estimates = (old * values).sum(0).numpy(), values.gather(0, taken)[0].numpy()
    expected_sarsa(batch.hand, batch.side, batch.reward, *estimates, 1.0, targets)
    gains = corrected_advantages(values, old, taken, torch.tensor(targets))
    logs, anchor = (n.tensor.masked_fill(~legal, -1e9).log_softmax(0) for n in (actor, reference))
    ratio = (logs.exp() / old.clamp_min(1e-9)).where(legal, 1)
    clipped = torch.minimum(ratio * gains, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * gains)
    terms = old * clipped - logs.exp() * (ppo.pull * (logs - anchor) + entropy * logs)
    objective = (terms + ppo.barrier * entropy * logs)[legal].sum()
    torch.testing.assert_close(found, -torch.autograd.grad(objective, actor.tensor)[0])


@pytest.mark.parametrize("preset", ["catalan", "paulista"])
def test_open_results_that_are_kept_across_calls_are_those_worked_out_afresh(preset, rng):
    rules = Rules.load(preset)
    tables, known = Tables(rules, table_seeds(300, 0), match.ONE_HAND), no_results(300)
    live = tables.all
    while len(live):
        fresh = open_results(rules, tables.state, live)
        assert np.array_equal(open_results(rules, tables.state, live, known), fresh)
        status, _ = tables.play(live, random_actions(tables.views(live).mask, rng))
        live = live[status == match.GOES_ON]
