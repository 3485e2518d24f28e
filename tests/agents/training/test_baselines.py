"""NFSP and Deep CFR, and the parts of the trainer that they need."""

import numpy as np
import pytest
import torch

import truc_agents
from support import scalars, weights
from truc_agents.policies.checkpoint import Checkpoint, checkpoints_of
from truc_agents.policies.networks.policy import frozen
from truc_agents.training.run.assembly import assemble
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import resolve
from truc_env import TrucError

SMALL = {"rules": "mini", "episode": "hand", "width": 16, "hands": 64, "matches": 0, "threads": 2}
SMALL |= {"memory": 600, "replay_steps": 2, "replay_batch": 64}
each_baseline = pytest.mark.parametrize("algorithm", ["nfsp", "deep-cfr"])


def trainer_for(**settings):
    config = resolve(None, SMALL | {"algorithm": "nfsp", **settings})
    algorithm, collector = assemble(config, {}, None, Ranks())
    return algorithm.trainer, collector


def uniform(batch):
    return batch.mask / batch.mask.sum(1, keepdim=True)


@pytest.mark.parametrize(
    ("algorithm", "settings", "most"),
    [  # ten seeds end at 0.49 to 0.68, and at 0.35 to 0.54
        ("nfsp", {"hands": 256, "replay_steps": 3, "replay_batch": 256, "steps": 200_000}, 0.85),
        ("deep-cfr", {"replay_steps": 4, "replay_batch": 512, "steps": 100_000}, 0.7),
    ],
    ids=["nfsp", "deep-cfr"],
)
@pytest.mark.slow
def test_it_learns(algorithm, settings, most, tmp_path):
    settings = SMALL | settings | {"algorithm": algorithm, "width": 32, "memory": 50_000}
    truc_agents.train(out=tmp_path, **settings | {"threads": 1})
    first, last = (
        truc_agents.exploit(checkpoints_of(tmp_path)[n], episode="hand").exploitability
        for n in (0, -1)
    )
    assert last < most < first
    assert "loss/policy" in scalars(tmp_path)


@each_baseline
@pytest.mark.slow
def test_a_resumed_run_ends_the_same_and_old_checkpoints_drop_their_memories(algorithm, tmp_path):
    settings = SMALL | {"algorithm": algorithm, "steps": 5000, "checkpoint_seconds": 0}
    settings |= (
        {"afresh": True, "steps": 9000, "replay_steps": 1}
        if algorithm == "deep-cfr"
        else {"episode": "match"}
    )
    whole = truc_agents.train(out=tmp_path / "a", **settings)
    part = truc_agents.train(out=tmp_path / "b", callback=lambda s: s["updates"] < 3, **settings)
    resumed = truc_agents.train(out=tmp_path / "b", resume=True)
    assert part.decisions < resumed.decisions
    assert weights(resumed.checkpoint) == weights(whole.checkpoint)
    has_state = [bool(Checkpoint.read(p).group("state")) for p in checkpoints_of(whole.folder)]
    assert has_state == [False] * (len(has_state) - 2) + [True] * 2 != [True] * 2


@each_baseline
@pytest.mark.parametrize("rules", ["le-truc", "argentine"])
@pytest.mark.slow
def test_it_trains_teams_and_side_bets(algorithm, rules, tmp_path):
    settings = SMALL | {"algorithm": algorithm, "rules": rules, "episode": "match", "steps": 500}
    run = truc_agents.train(out=tmp_path, **settings)
    assert weights(run.checkpoint) != weights(checkpoints_of(tmp_path)[0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algorithm": "nfsp", "pull": 0.2}, "nfsp does not use it"),
        ({"algorithm": "nfsp", "afresh": True}, "nfsp does not use it"),
        ({"algorithm": "ppo"}, "memory is set"),
        ({"algorithm": "Deep CFR", "opponent": "honest"}, "takes no opponent"),
        ({"algorithm": "nfsp", "memory": 10**9}, "Lower memory"),
    ],
)
def test_a_setting_that_it_would_ignore_is_refused(settings, cause, tmp_path):
    with pytest.raises(TrucError, match=cause):
        truc_agents.train(out=tmp_path / "run", steps=100, **SMALL | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("even", [False, True])
def test_the_agent_weighs_an_iteration_by_its_number_unless_its_average_is_even(even):
    config = resolve(None, SMALL | {"algorithm": "deep-cfr", "even_average": even})
    cfr = assemble(config, {}, None, Ranks())[0]
    cfr.iteration, batch = 3, cfr.trainer.play(uniform)
    first, third = (
        cfr.imitation(batch.noting(strategy=uniform(batch), iteration=n * batch.mask.amax(1)))[0]
        for n in (1, 3)
    )
    assert (third / first).item() == pytest.approx(1 if even else 3)


def test_regrets_that_are_learned_afresh_fit_as_well_as_those_that_are_carried_on():
    def unexplained(afresh):
        settings = {"algorithm": "deep-cfr", "afresh": afresh, "replay_steps": 6, "steps": 10**9}
        config = resolve(None, SMALL | settings | {"memory": 200, "replay_batch": 200})
        cfr, collector = assemble(config, {}, None, Ranks())
        for _ in range(4):
            collector.begin_update()
            cfr.update()
            collector.end_update()
        return cfr.regret_loss(cfr.regrets[torch.arange(200)])[0].item()

    assert unexplained(afresh=True) < unexplained(afresh=False)


@pytest.mark.slow
def test_a_traversal_finds_what_the_leader_wins_by_each_first_move():
    trainer, _ = trainer_for(hands=20_000)
    network = trainer.network()
    batch = trainer.traverse(network)
    views = batch.views
    first = (views.moves[:, 0, 0] == -1) & batch.notes["traverses"].numpy()
    values = batch.notes["values"].numpy()[first]
    policy = batch.probabilities.numpy()[first]
    played = trainer.play(network)
    opens = played.views.moves[:, 0, 0] == -1
    returns, raised = played.returns.numpy()[opens], played.actions[opens] == 2
    assert (values * policy).sum(1).mean() == pytest.approx(returns.mean(), abs=0.08)
    assert np.average(values[:, 2], weights=policy[:, 2]) == pytest.approx(
        returns[raised].mean(), abs=0.09
    )
    assert abs(returns[raised].mean() - returns[~raised].mean()) > 0.18
    folds = batch.notes["traverses"].numpy() & (views.asked == 1)
    assert (batch.notes["values"].numpy()[folds, 0] == -views.stake[folds]).all()
    assert frozen(network, views.rules).probabilities(views)[:, 2] == pytest.approx(
        batch.probabilities[:, 2].numpy(), abs=1e-5
    )


def test_a_traversal_counts_each_hand_once_for_each_side():
    trainer, collector = trainer_for(episode="match", hands=500)
    trainer.traverse(uniform)
    collector.end_update()
    assert collector.equity.counts.sum() == pytest.approx(2 * 500)


def test_a_seat_keeps_its_lot_until_its_last_turn():
    trainer, _ = trainer_for(rules="le-truc")
    batch = trainer.play(uniform)
    lots, waits = batch.notes["lot"].tolist(), batch.next_turn.tolist()
    for row, lot in enumerate(lots):
        assert waits[row] == (lots[row + 1 :].index(lot) + 1 if lot in lots[row + 1 :] else 0)
    assert max(waits) > 3
    with pytest.raises(TrucError, match="probabilities"):
        trainer.play(lambda batch: batch.mask)


@pytest.mark.parametrize("reservoir", [False, True])
def test_a_memory_keeps_the_latest_or_an_even_sample(reservoir):
    trainer, _ = trainer_for(rules="argentine")
    memory, batch = trainer.memory(1000, reservoir, number=()), trainer.play(uniform)[:400]
    assert len(memory.sample(10)) == 0
    for start in range(0, 8000, 400):
        memory.add(batch, number=torch.arange(start, start + 400))
    kept = memory[torch.arange(1000)]
    numbers = kept.notes["number"].long()
    same = batch[numbers % 400]
    for name in ("observations", "mask", "taken"):
        assert torch.equal(getattr(kept, name), getattr(same, name))
    assert (kept.views.mask == same.views.mask).all()
    if reservoir:
        assert len(set(numbers.tolist())) == 1000
        assert np.bincount(numbers // 2000) == pytest.approx([250] * 4, abs=45)
    else:
        assert numbers.tolist() == list(range(7000, 8000))


@pytest.mark.parametrize(
    ("settings", "most"),
    [  # ten seeds end at 0.47 to 0.61, and at 0.16 to 0.36
        ({"algorithm": "psro", "steps": 120_000, "learning_rate": 0.02, "oracle_updates": 5}, 0.8),
        ({"algorithm": "rnad", "steps": 80_000, "iteration_updates": 20}, 0.55),
    ],
    ids=["psro", "rnad"],
)
@pytest.mark.slow
def test_those_with_their_own_settings_learn_and_resume_exactly(settings, most, tmp_path):
    settings = settings | {"rules": "mini", "episode": "hand", "width": 32, "critic_width": 32}
    settings |= {"hands": 256, "matches": 0, "checkpoint_steps": settings["steps"] * 0.8}
    last = truc_agents.train(out=tmp_path, **settings).checkpoint
    untrained, trained = (
        truc_agents.exploit(agent, episode="hand").exploitability
        for agent in (checkpoints_of(tmp_path)[0], last)
    )
    assert trained < most < untrained
    whole = weights(last)
    last.unlink()
    assert weights(truc_agents.train(out=tmp_path, resume=True).checkpoint) == whole
