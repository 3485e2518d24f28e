"""The trainer's arithmetic, against plainer ways of getting the same numbers."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Categorical, kl_divergence

import truc_agents
from support import random_actions
from truc_agents.kernels.rows import multiply, padded
from truc_agents.policies.networks.accelerator import Runner, thin
from truc_agents.policies.strength import double_dummy, no_results
from truc_agents.training.algorithms.ppo import corrected_advantages
from truc_agents.training.algorithms.priced import look
from truc_agents.training.batch import Batch, Columns
from truc_agents.training.equity import Equity
from truc_agents.training.run.assembly import assemble
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import resolve
from truc_env import Game, Rules, TrucError
from truc_env.engine import match
from truc_env.tables.tables import Tables, table_seeds
from truc_env.views.observation import layout

CPU = torch.device("cpu")


def ready(code=None, **settings):
    """An algorithm, its collector, and a batch of its play."""
    config = resolve(None, {"hands": 64, "algorithm": "ppo", **settings})
    algorithm, collector = assemble(config, code or {}, None, Ranks())
    return algorithm, collector, algorithm.trainer.play(algorithm.actor)


def jolt(network, rng):
    for parameter in network.parameters():
        parameter.data += torch.tensor(rng.normal(0, 0.1, parameter.shape), dtype=torch.float32)


@pytest.mark.parametrize(("width", "depth"), [(21, 1), (64, 2), (150, 3)])
@pytest.mark.parametrize("preset", ["catalan", "paulista"])
def test_the_kernels_give_the_outputs_and_gradients_of_the_module(preset, width, depth, rng):
    ppo, collector, batch = ready(rules=preset, critic_width=width, depth=depth)
    network, rows, bounds = ppo.critic, batch._columns.rows, collector.encoder.critic_bounds
    fast, plain = (Runner(bounds, CPU, sparse) for sparse in (True, False))
    assert (fast.accelerates(network), plain.accelerates(network)) == (True, False)
    fast(network, rows)
    jolt(network, rng)  # behind autograd's back, and after the kernels have seen the weights
    steps = np.linspace(
        -2, 3, batch.mask.shape[1], dtype=np.float32
    )  # of one size: none is thinned
    gradients = torch.tensor(rng.permuted(np.tile(steps, (len(rows), 1)), axis=1))
    sparse, dense = (
        [outputs, *torch.autograd.grad((outputs * gradients).sum(), list(network.parameters()))]
        for outputs in (fast(network, rows), plain(network, rows))
    )
    torch.testing.assert_close(sparse, dense, atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize("rows", [1, 7, 64])
@pytest.mark.parametrize("in_place", [False, True])
def test_the_sparse_product_is_the_dense_one(rows, in_place, rng):
    out, scales, matrix = padded(rows, 128), padded(rows, 128), padded(128, 128)
    on = rng.random((rows, 128)) < 0.3
    for array, kept in (out, 1), (scales, on), (matrix, 1):
        array[:, :128] = kept * rng.integers(-9, 10, (len(array), 128))
    base = out if in_place else matrix[:1]
    expected = base + scales[:, :128] @ matrix
    multiply(out, base, scales, np.packbits(on, 1, "little").view(np.uint64).T.copy(), matrix)
    assert np.array_equal(out, expected)


class Doubled(nn.Sequential):
    def forward(self, observations):
        return 2 * super().forward(observations)


EDITS = {
    "another activation": lambda net: setattr(net, "activation0", nn.Tanh()),
    "one more layer": lambda net: net.append(nn.Softsign()),
    "no bias": lambda net: setattr(net[0], "bias", None),
    "a hook": lambda net: net[2].register_forward_hook(lambda module, given, out: -out),
    "a patched layer": lambda net: setattr(net[1], "forward", torch.sin),
    "a subclass": lambda net: setattr(net, "__class__", Doubled),
    "weight norm": lambda net: nn.utils.parametrizations.weight_norm(net[0]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_any_edit_to_a_network_is_what_runs(edit, rng):
    ppo, collector, batch = ready()
    jolt(ppo.actor, rng)
    EDITS[edit](ppo.actor)
    assert not collector.runner.accelerates(ppo.actor)
    assert torch.equal(ppo.trainer.logits(ppo.actor, batch), ppo.actor(batch.observations))


def test_a_batch_shows_the_actor_the_observation_alone():
    batch = ready(rules="le-truc", sparring=0)[2]
    assert np.array_equal(batch.observations, batch.views.observation)
    assert batch.views.mask[np.arange(len(batch)), batch.actions].all()


@pytest.mark.parametrize("preset", ["paulista", "catalan"])
def test_only_the_side_that_spars_is_told_so(preset):
    batch = ready(rules=preset, players=4, episode="hand")[2]
    spars, columns = batch.sparring[:, 0].numpy(), layout(batch.views.rules).columns
    shown, views = batch.observations.numpy(), batch.views
    assert np.array_equal(shown[~spars], views.observation[~spars])
    assert np.array_equal(shown[:, columns["waiting"].start], spars)
    follows = batch._columns.follows[:-1]
    assert np.array_equal((spars[1:] != spars[:-1])[follows != 0], follows[follows != 0] < 0)


def test_only_the_side_that_spars_looks_and_it_pays_for_what_it_sees(rng):
    ppo = ready(rules="mini-teams", episode="hand")[0]
    jolt(ppo.pair.tilt, rng)
    batch = ppo.trainer.play(ppo.pair.behaviour(ppo.actor))
    logits = ppo.trainer.logits(ppo.actor, batch)
    blind = logits.masked_fill(batch.mask == 0, -torch.inf).softmax(1)
    spars, seeing = batch.sparring[:, 0], batch.probabilities
    torch.testing.assert_close(seeing[~spars], blind[~spars])
    assert (seeing - blind)[spars].abs().amax(1).mean() > 0.05
    divergence = kl_divergence(Categorical(seeing), Categorical(blind))
    torch.testing.assert_close(ppo.pair.look(logits, batch)[1], divergence / ppo.pair.beta)


def test_a_look_is_cheaper_in_a_larger_deck():
    small, large = (ready(rules=r, looking=1)[0].pair.beta for r in ("mini-teams", "le-truc"))
    assert large / small == pytest.approx(40 / 12)


@pytest.mark.parametrize("blind_barrier", [False, True])
def test_a_blind_barrier_leaves_the_look_alone(blind_barrier):
    def gradient(sparring):
        ppo = ready(rules="mini-teams", sparring=sparring, blind_barrier=blind_barrier)[0]
        loss = ppo.loss(ppo.trainer.play(ppo.pair.behaviour(ppo.actor)), entropy_weight=1)[0]
        loss.backward()
        return torch.cat([each.grad.flatten() for each in ppo.pair.tilt.parameters()])

    assert torch.allclose(gradient(1), gradient(5), atol=1e-6) == blind_barrier


@pytest.mark.parametrize("by_stake", [False, True])
def test_the_critic_learns_the_charge_for_a_look_in_the_unit_of_the_advantages(
    by_stake, rng, monkeypatch
):
    ppo = ready(rules="mini-teams", episode="hand", by_stake=by_stake)[0]
    jolt(ppo.pair.tilt, rng)
    trainer = ppo.trainer
    batch = trainer.play(ppo.pair.behaviour(ppo.actor))
    returns = Mock(wraps=batch.lambda_returns)
    monkeypatch.setattr(type(batch), "lambda_returns", returns)
    ppo.loss(batch, entropy_weight=0)
    free = (batch.probabilities * trainer.values(ppo.critic, batch)).sum(1)
    charges = ppo.pair.look(trainer.logits(ppo.actor, batch), batch)[1]
    unit = trainer.at_stake(batch)[:, 0] if by_stake else 1
    torch.testing.assert_close(free - returns.call_args.args[0], unit * charges)


def test_a_pair_learns_to_look_as_far_as_the_price_allows():
    def looked(looking):
        ppo = ready(rules="mini-teams", episode="hand", hands=512, looking=looking)[0]
        for _ in range(15):
            ppo.update()
        batch = ppo.trainer.play(ppo.pair.behaviour(ppo.actor))
        return ppo.pair.look(ppo.trainer.logits(ppo.actor, batch), batch)[1].mean() * ppo.pair.beta

    assert looked(10) > 5 * looked(0.1) > 0


def test_the_exploiter_gets_the_soft_maximum_that_its_price_allows(rng):
    blind = torch.tensor(rng.dirichlet(np.ones(6), 50), dtype=torch.float32)
    values = torch.tensor(rng.normal(0, 1, blind.shape), dtype=torch.float32)
    seeing, charge = look(blind, values, 0.7)
    best = (blind * (0.7 * values).exp()).sum(1).log() / 0.7
    torch.testing.assert_close((seeing * values).sum(1) - charge, best)


def test_the_hands_of_an_update_grow_unless_they_are_set():
    def hands(decisions, **settings):
        ppo, collector, _ = ready(rules="mini", **settings)
        collector.clock.decisions = decisions
        return ppo.share() * ppo.ppo.hands

    assert [hands(n, hands=None) for n in (0, 10**6, 10**9)] == [512, 1000, 8192]
    assert [hands(10**6, hands=2048, growing=growing) for growing in (None, True)] == [2048, 1000]


@pytest.mark.parametrize(
    ("moves", "points"), [("", 1), ("raise", 3), ("raise accept", 3), ("envit envit", 4)]
)
def test_what_is_at_stake_in_a_single_hand_is_its_points_or_those_on_offer(moves, points):
    game = Game("argentine", stakes=[1, 3, 6], seed=0)
    for move in moves.split():
        game.play(move)
    assert Equity(game.rules, "hand").at_stake(game.view()).tolist() == [points]


def test_a_table_of_actions_is_put_in_slots():
    batch = ready(rules="paulista")[2]
    numbers = np.tile(np.arange(1, batch.views.mask.shape[1] + 1), (len(batch), 1))
    by_slot = batch.in_slots(numbers)
    assert np.array_equal(by_slot.gather(1, batch.taken)[:, 0], batch.actions + 1)
    assert torch.equal(by_slot > 0, batch.mask > 0)


def test_the_side_that_spars_learns_to_err_more_than_the_agent():
    ppo, collector, _ = ready(rules="mini", episode="hand", sparring=5, hands=512, steps=10**9)
    for _ in range(25):
        ppo.update()
        collector.end_update()
        collector.begin_update()
    batch = ppo.trainer.play(ppo.actor)
    boldest, spars = batch.probabilities.amax(1), batch.sparring[:, 0]
    assert boldest[spars].mean() < boldest[~spars].mean() - 0.1


def test_credit_follows_each_seats_own_side_when_turns_do_not_alternate():
    rewards, follows = np.float32([0, 0, -2, 1]), np.float32([-1, 1, 0, 0])
    runner, expected = ready()[1].runner, torch.tensor([0, 0.5, -1, 0])
    batch = Batch(Columns(None, None, None, rewards, rewards, follows, None), None, runner)
    assert batch.returns.tolist() == [2, -2, -2, 1]
    assert batch.lambda_returns(expected, expected, 0.0).tolist() == [-0.5, -1, -2, 1]


def test_minibatches_and_joined_batches_keep_hands_whole():
    batch = ready()[2]
    assert torch.equal(torch.cat([part.returns for part in batch.split(70)]), batch.returns)
    assert sorted(batch.join(batch).returns.tolist()) == sorted(2 * batch.returns.tolist())


def test_rows_that_are_cut_out_of_their_hands_keep_their_returns():
    batch = ready()[2]
    cut = np.flatnonzero(batch._columns.follows)[20]
    for rows in (batch.taken[:, 0] == 2, slice(3, cut + 1), slice(None, None, 2)):
        assert torch.equal(batch[rows].returns, batch.returns[rows])


def test_what_a_memory_or_a_traversal_does_not_know_is_refused():
    ppo, _, batch = ready()
    memory = ppo.trainer.memory(100)
    memory.add(batch)
    for read in (
        lambda: memory.sample(9).returns,
        lambda: memory.sample(9)[:4].probabilities,
        lambda: ppo.trainer.values(ppo.critic, memory.sample(9)),
        lambda: ppo.trainer.traverse(ppo.actor).returns,
    ):
        with pytest.raises(TrucError, match="Keep what you need in notes"):
            read()


def test_a_shaped_reward_goes_to_the_side_that_earned_it_and_costs_the_other_nothing():
    def hundred_a_decision(views, actions):
        return np.full(len(views), 100)

    _, collector, batch = ready({"shaping": hundred_a_decision}, episode="hand")
    collector.end_update()
    assert len(batch) == collector.clock.decisions  # forced moves are shaped too
    own_moves = (batch.views.moves[..., 0] == 0).sum(axis=1)
    last = np.flatnonzero(batch._columns.follows == 0)
    in_all = 1 + own_moves[last][np.searchsorted(last, np.arange(len(batch)))]
    assert np.array_equal(np.round(batch.returns.numpy() / 100), in_all - own_moves)


def test_a_wrong_critic_gives_the_true_advantages_on_average():
    policy, true = torch.tensor([[0.6, 0.3, 0.1]]), torch.tensor([[1.0, -0.5, 2.0]])
    guess = torch.tensor([[-3.0, 0.2, 0.0]])
    mean = sum(
        policy[0, n] * corrected_advantages(guess, policy, torch.tensor([[n]]), true[:, n])
        for n in range(3)
    )
    torch.testing.assert_close(mean, true - (policy * true).sum())


def test_thinning_drops_most_small_gradients_and_keeps_their_sum(rng):
    kind = rng.random(200_000) < 0.1
    gradients = np.where(kind, 10, rng.random((2, len(kind))) * [[0.5], [-0.1]]).astype(np.float32)
    thinned = gradients.copy()
    thin(thinned)
    assert np.array_equal(thinned[:, kind], gradients[:, kind])
    assert thinned[:, ~kind].any(axis=0).mean() < 0.2
    assert thinned[:, ~kind].sum(axis=1) == pytest.approx(gradients[:, ~kind].sum(axis=1), rel=0.02)


def test_threads_share_a_batch_and_get_the_gradient_of_the_whole(rng):
    ppo, collector, batch = ready(sparse=False, barrier=0.3)
    jolt(ppo.actor, rng)
    expected = torch.autograd.grad(ppo.loss(batch, 0.2)[0], list(ppo.actor.parameters()))
    with collector.workers.running(3, 1):
        ppo.trainer.backward(lambda part: ppo.loss(part, 0.2), batch, ppo.actor)
    torch.testing.assert_close([p.grad for p in ppo.actor.parameters()], list(expected))


def test_soap_descends_alike_in_any_basis_of_the_inputs_and_adam_does_not(rng):
    inputs, wanted = (torch.tensor(rng.normal(size=(40, 6))) for _ in range(2))
    turn = torch.linalg.qr(torch.tensor(rng.normal(size=(6, 6))))[0]

    def losses(kind, inputs):
        weight = nn.Parameter(torch.zeros(6, 6, dtype=torch.float64))
        optimiser = kind([weight], lr=0.01)

        def closure():
            optimiser.zero_grad()
            loss = (inputs @ weight.T - wanted).square().mean()
            loss.backward()
            return loss

        return [optimiser.step(closure).item() for _ in range(12)]

    soap, adam = truc_agents.Soap, torch.optim.Adam
    assert losses(soap, inputs) == sorted(set(losses(soap, inputs)), reverse=True)
    assert losses(soap, inputs @ turn) == pytest.approx(losses(soap, inputs), abs=1e-5)
    assert losses(adam, inputs @ turn) != pytest.approx(losses(adam, inputs), abs=1e-4)


@pytest.mark.parametrize(
    ("preset", "players"),
    [("catalan", 2), ("paulista", 4), ("paulista", 2), ("put", 2), ("argentine", 2)],
)
@pytest.mark.slow
def test_double_dummy_that_are_kept_are_those_worked_out_afresh(preset, players, rng):
    rules = Rules.load(preset, players=players)
    tables, known = Tables(rules, table_seeds(2000, 0), match.ONE_HAND), no_results(2000)
    live = tables.all
    while len(live):
        fresh = np.vstack([double_dummy(rules, tables.state[[n]], tables.all[:1]) for n in live])
        assert np.array_equal(double_dummy(rules, tables.state, live, known), fresh)
        status, _ = tables.play(live, random_actions(tables.views(live).mask, rng))
        live = live[status == match.GOES_ON]
