import numpy as np
import pytest
import torch

import truc_agents
from support import QUICK, random_rules, scalars, weights
from truc_agents.policies.checkpoint import Checkpoint, checkpoints_of
from truc_agents.policies.networks.building import seeded
from truc_agents.solver.scores import LEADS, chances_from
from truc_agents.training.run.folder import KEPT
from truc_env import Rules, TrucError
from truc_env.errors import seed_sequence
from truc_env.system import machine

LEARNS = {"rules": "mini", "width": 32, "critic_width": 32, "hands": 512, "matches": 0}
LEARNS |= {"threads": 1}


@pytest.mark.parametrize(("episode", "most"), [("hand", 0.52), ("match", 0.16)])
@pytest.mark.slow
def test_a_short_run_halves_its_exploitability(tmp_path, episode, most):
    """Ten seeds end at 0.22 to 0.42 in hands, and at 0.13 to 0.14 in matches."""
    run = truc_agents.train(out=tmp_path, episode=episode, steps=250_000, **LEARNS)
    first, last = (
        truc_agents.exploit(p, episode=episode) for p in (checkpoints_of(tmp_path)[0], run.folder)
    )
    assert last.exploitability < most < first.exploitability / 2


@pytest.mark.slow
def test_a_team_learns(tmp_path):
    settings = LEARNS | {"ranks": "KA23", "players": 4, "trumps": "turned", "face_down": True}
    run = truc_agents.train(out=tmp_path, steps=150_000, **settings)  # ten seeds: 0.68 to 0.73
    assert truc_agents.duel(run.folder, checkpoints_of(tmp_path)[0], matches=1000).interval[0] > 0.6


@pytest.mark.slow
def test_a_trained_exploiter_finds_most_of_the_exact_figure_and_no_more():
    exact = truc_agents.exploit("honest", "mini", "hand")
    found = truc_agents.exploit("honest", "mini", "hand", method="train", steps=200_000)
    assert (exact.exact, found.exact) == (True, False)
    assert 0.7 * exact.exploitability < found.exploitability  # ten seeds: 0.75 to 0.86
    assert found.interval[0] < exact.exploitability


@pytest.mark.parametrize("seed", range(4))
def test_any_rules_can_be_trained(tmp_path, seed):
    rules = random_rules(np.random.default_rng(seed))
    run = truc_agents.train(out=tmp_path, steps=4000, league=0.5, **QUICK | {"rules": rules})
    assert run.decisions >= 4000
    assert truc_agents.load(run.checkpoint).rules == rules


def test_match_chances_solve_the_problem_of_points():
    odds = np.broadcast_to([0.4, 0.2, 0.4], (2, 3, 3, 3))
    chances = chances_from(Rules(stakes=(1,), target=3), odds)[LEADS]
    assert [chances[2, 1], chances[2, 0], chances[1, 0]] == pytest.approx([3 / 4, 7 / 8, 11 / 16])


def test_the_same_seed_gives_the_same_weights_and_leaves_global_state_alone(tmp_path):
    before = torch.get_rng_state()
    a, b, c = (
        weights(truc_agents.train(out=tmp_path / str(n), steps=5000, seed=seed, **QUICK).checkpoint)
        for n, seed in enumerate((1, 1, 2))
    )
    assert a == b != c
    assert torch.equal(before, torch.get_rng_state())


def test_a_run_logs_what_a_user_watches(mini_run):
    assert set(scalars(mini_run.folder)) >= {
        *("loss/policy", "loss/value", "policy/entropy", "policy/kl", "policy/clip_fraction"),
        *(
            "critic/explained_variance",
            "speed/decisions_per_second",
            "bluff/share",
            "bluff/success",
        ),
        *(f"play/{call}_rate" for call in ("raise", "accept", "fold")),
        *(f"win_rate/{name}" for name in ("random", "caller", "maniac", "honest", "bluffer")),
    }


@pytest.mark.slow
def test_the_logged_exploitability_is_the_exact_one(tmp_path):
    truc_agents.train(out=tmp_path, episode="hand", steps=5000, exploitability=True, **QUICK)
    exact = truc_agents.exploit(tmp_path, episode="hand").exploitability
    assert scalars(tmp_path)["exploitability/hand"][-1][1] == pytest.approx(exact, abs=1e-5)


@pytest.mark.slow
def test_a_team_logs_what_a_fresh_exploiter_gains_and_trains_as_it_would_without(tmp_path):
    settings = QUICK | {"players": 4, "ranks": "RA23", "steps": 3000}
    watched, plain = (
        truc_agents.train(out=tmp_path / str(len(more)), **settings, **more)
        for more in ({"exploitability": True, "exploiter_steps": 60_000}, {})
    )
    assert weights(watched.checkpoint) == weights(plain.checkpoint)
    assert 0.2 < scalars(watched.folder)["exploitability/lower_bound"][-1][1] < 3


@pytest.mark.slow
def test_old_checkpoints_are_thinned_evenly(tmp_path):
    run = truc_agents.train(out=tmp_path, steps=60_000, checkpoint_seconds=0, **QUICK)
    kept = [int(path.stem) for path in checkpoints_of(tmp_path)]
    assert (len(kept), kept[0], kept[-1]) == (KEPT, 0, run.decisions)
    assert np.diff(kept).max() < 2.5 * run.decisions / KEPT


def test_training_can_start_from_an_agent_and_takes_its_shape(mini_run, tmp_path):
    settings = {"rules": "mini", "steps": 1, "matches": 0, "start_from": mini_run.folder}
    truc_agents.train(out=tmp_path / "a", **settings)
    first = truc_agents.load(checkpoints_of(tmp_path / "a")[0])
    np.testing.assert_equal(first.parameters, truc_agents.load(mini_run.folder).parameters)
    with pytest.raises(TrucError, match="set width = 16"):
        truc_agents.train(out=tmp_path / "b", width=32, **settings)


@pytest.mark.slow
def test_torchs_own_layers_learn_too_on_a_gpu_if_there_is_one(tmp_path):
    dense = {"device": "cuda"} if torch.cuda.is_available() else {"sparse": False}
    truc_agents.train(out=tmp_path, episode="hand", steps=250_000, **dense, **LEARNS)
    assert truc_agents.exploit(tmp_path, episode="hand").exploitability < 0.52


@pytest.mark.slow
def test_checkpoints_at_given_counts_line_up_are_never_thinned_and_change_nothing(tmp_path):
    counts, settings = [20_000, 21_000, 45_000], QUICK | {"steps": 60_000, "checkpoint_seconds": 0}
    for seed in (0, 1):
        run = truc_agents.train(
            out=tmp_path / f"{seed}", seed=seed, checkpoint_steps=counts, **settings
        )
        kept = {int(path.stem): path for path in checkpoints_of(run.folder)}
        assert len(kept) == KEPT + len(counts)
        for count in counts:
            assert 0 <= Checkpoint.read(kept[count]).training["decisions"] - count < 2000
    plain = truc_agents.train(out=tmp_path / "plain", seed=1, **settings)
    assert weights(plain.checkpoint) == weights(run.checkpoint)


def test_a_run_too_large_for_the_memory_is_refused_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 4e9)
    for settings in ({"width": 4096, "depth": 8}, {"rules": "le-truc", "hands": 10**6}):
        with pytest.raises(TrucError, match=r"needs about \d+\.\d GB"):
            truc_agents.train(out=tmp_path / "r", **settings)
    assert not (tmp_path / "r").exists()


def test_no_more_threads_are_used_than_there_are_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "core_count", lambda: 1)
    one, most = (
        truc_agents.train(out=tmp_path / f"{n}", steps=1, **QUICK | {"threads": n})
        for n in (1, 1024)
    )
    assert weights(most.checkpoint) == weights(one.checkpoint)  # each thread deals its own hands


def test_the_seed_covers_the_generator_of_any_device_and_gives_it_back(monkeypatch):
    mps = torch.Generator().manual_seed(7)
    monkeypatch.setattr(torch.mps, "manual_seed", mps.manual_seed)
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: mps.get_state())
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: mps.set_state(state))
    seeds = []
    for seed in (1, 1, 2):
        with seeded(seed_sequence(seed), torch.device("mps")):
            seeds.append(mps.initial_seed())
    assert (seeds[0] == seeds[1] != seeds[2], mps.initial_seed()) == (True, 7)
