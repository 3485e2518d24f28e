"""The ranks that one run starts on its machine."""

import mmap
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

import psutil
import pytest
import torch
from truc_agents.training.run.piped import SLOT, PipedRanks, shared_bytes
from truc_agents.training.stepper import Stepper

import truc_agents
from support import ROOT, flags, wait_for, weights
from truc_agents.policies.checkpoint import Checkpoint, checkpoints_of
from truc_agents.training.run import local
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import resolve
from truc_agents.training.run.workers import Workers
from truc_agents.training.soap import Soap
from truc_env import TrucError, machine

SETTINGS = {"rules": "mini", "episode": "hand", "width": 32, "hands": 512, "matches": 0}
SETTINGS |= {"threads": 2, "checkpoint_seconds": 0.3}


def on_each_rank(size, work):
    ends, memory = [Pipe() for _ in range(size - 1)], mmap.mmap(-1, shared_bytes(size))

    def take_part(rank):
        pipes = [ends[rank - 1][1]] if rank else [first for first, _ in ends]
        try:
            return work(PipedRanks(rank, size, pipes=pipes, memory=memory))
        finally:
            for pipe in pipes:
                pipe.close()

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(take_part, range(size)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_every_rank_gets_each_sum_whatever_its_length(dtype):
    counts = [torch.arange(n, dtype=dtype) for n in (0, 1, SLOT // 4, SLOT // 4 + 1, 5, SLOT)]
    for sums in on_each_rank(3, lambda ranks: [ranks.sum(c * 2**ranks.rank) for c in counts]):
        torch.testing.assert_close(sums, [7 * count for count in counts], rtol=0, atol=0)


def test_ranks_share_and_gather():
    got = on_each_rank(3, lambda ranks: (ranks.share(lambda: ranks.rank), ranks.gather(ranks.rank)))
    assert got == [(0, [0, 1, 2])] * 3


@pytest.mark.parametrize("leaving", [0, 1])
def test_no_rank_waits_for_one_that_has_left(leaving):
    with pytest.raises(TrucError, match="lost touch with another rank"):
        on_each_rank(3, lambda ranks: ranks.rank == leaving or ranks.sum(torch.ones(1)))


@pytest.mark.parametrize("size", [2, 3])
def test_divided_steps_leave_the_weights_and_states_that_plain_ones_do(size):
    def trained(ranks):
        generator, stepper = torch.Generator().manual_seed(0), Stepper(ranks, Workers())
        parameters = [torch.randn(n, 3, generator=generator, requires_grad=True) for n in (2, 4)]
        optimisers = Soap(parameters[:1]), Soap(parameters[1:])
        for turn in range(5):
            for parameter in parameters:
                parameter.grad = torch.randn(parameter.shape, generator=generator)
            stepper.step(optimisers[turn % 2 :])
        stepper.collect()
        return parameters, [optimiser.state_dict()["state"] for optimiser in optimisers]

    expected = trained(Ranks())
    torch.testing.assert_close(on_each_rank(size, trained), [expected] * size, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("settings", "gigabytes", "count"),
    [
        ({"threads": 2}, 64, 2),
        ({"threads": 16}, 64, 16),
        ({"threads": 24}, 64, 12),
        ({"threads": 1024, "hands": 65536}, 64, 12),
        ({"threads": 8}, 8, 4),
        ({"threads": 8}, 2, 1),
        ({"threads": 16, "hands": 1536}, 64, 6),
        ({"threads": 16, "hands": 192}, 64, 1),
        ({"threads": 16, "steps": 4_000_000}, 64, 1),
        ({"threads": 16, "steps": 10**9, "minutes": 0.25}, 64, 1),
        ({"threads": 16, "callback": "mine:watch"}, 64, 16),
        ({"threads": 16, "shaping": "mine:bonus"}, 64, 1),
        ({"threads": 16, "opponent": "honest"}, 64, 1),
    ],
)
def test_ranks_are_started_only_where_they_are_safe_and_have_work(
    settings, gigabytes, count, monkeypatch
):
    monkeypatch.setattr(local, "memory", lambda: gigabytes * 1e9)
    monkeypatch.setattr(machine, "core_count", lambda: 24)
    assert local.rank_count(resolve(None, settings), {}) == count


@pytest.mark.slow
def test_their_run_goes_on_exactly_after_a_helper_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "_DECISIONS", 1)
    settings = SETTINGS | {
        "steps": 40_000,
        "checkpoint_seconds": 1000,
        "checkpoint_steps": [15_000],
    }

    def kill(scalars):
        if scalars["decisions"] > 25_000:
            (helper,) = set(psutil.Process().children()) - before
            helper.kill()

    before = set(psutil.Process().children())
    with pytest.raises(TrucError, match="lost touch with another rank"):
        truc_agents.train(out=tmp_path / "cut", callback=kill, **settings)
    resumed = truc_agents.train(out=tmp_path / "cut", resume=True)
    whole = truc_agents.train(out=tmp_path / "whole", **settings)
    assert weights(resumed.checkpoint) == weights(whole.checkpoint)


@pytest.mark.slow
def test_one_command_starts_them_and_they_end_with_it(tmp_path):
    settings = SETTINGS | {"algorithm": "nfsp", "hands": 2048, "steps": 10**9}
    settings |= {"memory": 5000, "replay_steps": 1}
    command = [sys.executable, ROOT / "train.py", "--out", tmp_path, *flags(settings)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: len(checkpoints_of(tmp_path)) > 1, process)
        (helper,) = psutil.Process(process.pid).children()
        addresses = helper.net_connections()
        process.send_signal(signal.SIGINT)
        assert "Stopped and saved" in process.communicate()[1]
    assert (addresses, helper.is_running()) == ([], False)
    last = Checkpoint.read(checkpoints_of(tmp_path)[-1])
    hands = last.training["updates"] * settings["hands"]
    assert 3 * hands < last.tensors["state.transitions.added"] < last.training["decisions"]
