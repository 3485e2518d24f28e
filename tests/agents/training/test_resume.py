"""Nothing is lost, however a run or a solve stops."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import truc_agents
from support import FIXTURES, QUICK, ROOT, Quirky, flags, scalars, wait_for, weights
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.solver import solving
from truc_agents.training.algorithms.ppo import Ppo
from truc_agents.work.folders import locked
from truc_env import TrucError

RUN = QUICK | {"steps": 6000, "checkpoint_seconds": 0, "league": 0.3}


class Killed(BaseException):
    pass


def fail_at_save(monkeypatch, number, error=Killed):
    """Stop in the middle of one write, or just after it, before whatever was to follow."""
    calls, replace = itertools.count(), os.replace

    def failing(source, target):
        if next(calls) != number // 2:
            return replace(source, target)
        if number % 2:
            replace(source, target)
        raise error

    monkeypatch.setattr(os, "replace", failing)


@pytest.fixture(scope="module")
def unstopped(tmp_path_factory):
    return weights(truc_agents.train(out=tmp_path_factory.mktemp("whole"), **RUN).checkpoint)


def assert_no_doubled_steps(run):
    for logged in scalars(run).values():
        steps = [step for step, _ in logged]
        assert steps == sorted(set(steps))


@pytest.mark.parametrize("moment", range(10))
@pytest.mark.slow
def test_a_run_that_dies_in_a_save_twice_ends_the_same(tmp_path, unstopped, moment):
    for number in (moment, moment % 4):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            fail_at_save(patch, number)
            truc_agents.train(out=tmp_path, resume=True, **RUN)
    assert weights(truc_agents.train(out=tmp_path, resume=True, **RUN).checkpoint) == unstopped
    assert_no_doubled_steps(tmp_path)


@pytest.mark.slow
def test_real_kills_and_ctrl_c_change_no_weight(tmp_path):
    settings = RUN | {"steps": 60_000}
    command = [
        sys.executable,
        ROOT / "train.py",
        "--resume",
        "--out",
        tmp_path / "a",
        *flags(settings),
    ]
    for number in [signal.SIGKILL] * int(os.environ.get("KILLS", 1)) + [signal.SIGINT]:
        before = checkpoints_of(tmp_path / "a")[-1:]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_for(lambda: checkpoints_of(tmp_path / "a")[-1:] != before, process)  # noqa: B023
            if number == signal.SIGKILL:
                wait_for(lambda: any(tmp_path.glob("a/checkpoints/.*.partial")), process)
            process.send_signal(number)
            said = process.communicate()[1]
    assert (process.returncode, "--resume" in said) == (0, True)
    resumed = truc_agents.train(out=tmp_path / "a", resume=True)
    whole = truc_agents.train(out=tmp_path / "b", **settings | {"checkpoint_seconds": 99})
    assert weights(resumed.checkpoint) == weights(whole.checkpoint)
    assert_no_doubled_steps(tmp_path / "a")


def test_a_run_resumes_from_before_a_damaged_checkpoint(tmp_path, unstopped, caplog):
    last = truc_agents.train(out=tmp_path, **RUN).checkpoint
    last.write_bytes(last.read_bytes()[:-9])
    assert weights(truc_agents.train(out=tmp_path, resume=True).checkpoint) == unstopped
    assert "Falling back" in caplog.text
    # This reader is the one that TensorBoard runs. The lost steps were written, and it drops them.
    board = EventAccumulator(str(tmp_path)).Reload()
    assert [event.step for event in board.Tensors("loss/value")] == [
        int(path.stem) for path in checkpoints_of(tmp_path)[1:]
    ]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "word",
    [b"updates", b"critic.0.weight", b'version\\": ', b'decisions\\": ', b"settings", b"F32"],
)
@pytest.mark.slow
def test_a_flipped_bit_in_a_header_is_damage(mini_run, tmp_path, version, word):
    run = shutil.copytree(FIXTURES / "v1/run" if version == 1 else mini_run.folder, tmp_path / "r")
    last = checkpoints_of(run)[-1]
    data = bytearray(last.read_bytes())
    data[data.index(word) + len(word) - (not word.endswith(b" "))] ^= 1
    last.write_bytes(data)
    assert truc_agents.train(out=run, resume=True, steps=int(last.stem)).decisions < 20_000
    assert last.with_suffix(".damaged").read_bytes() == data


@pytest.mark.slow
def test_a_run_resumes_from_anywhere_against_the_opponent_that_it_began_with(
    mini_run, mini_hand, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(mini_run.folder, "net"), shutil.copytree(mini_hand.folder, "solution")
    settings, expected = QUICK | {"steps": 4000, "episode": "hand", "start_from": "net"}, {}
    for name in ("net", "solution"):
        whole = truc_agents.train(out=f"whole-{name}", opponent=name, **settings)
        expected[name] = weights(whole.checkpoint)
        truc_agents.train(out=f"part-{name}", opponent=name, callback=lambda _: False, **settings)
    shutil.rmtree("net")
    monkeypatch.chdir("solution")
    for name in expected:
        resumed = truc_agents.train(out=f"../part-{name}", resume=True)
        assert weights(resumed.checkpoint) == expected[name]


def test_a_run_refuses_an_opponent_that_has_changed_or_is_gone(tmp_path):
    truc_agents.train(out=tmp_path, opponent=Quirky(1), steps=1, **QUICK)
    with pytest.raises(TrucError, match="no longer plays as it did"):
        truc_agents.train(out=tmp_path, opponent=Quirky(2), resume=True, steps=2000)
    with pytest.raises(TrucError, match="without its opponent, Quirky"):
        truc_agents.train(out=tmp_path, resume=True, steps=2000)
    assert (
        truc_agents.train(out=tmp_path, opponent=Quirky(1), resume=True, steps=2000).decisions
        > 1999
    )


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda n: truc_agents.train(seed=n, steps=1, **QUICK), range(4)))
    assert sorted(run.folder.name for run in runs) == [f"mini-{n}" for n in range(1, 5)]


def test_a_config_of_the_users_own_is_not_taken_for_a_run(tmp_path):
    (tmp_path / "config.toml").write_text("seed = 3  # mine")
    with pytest.raises(TrucError, match="holds other files"):
        truc_agents.train(out=tmp_path, resume=True, **RUN)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["seed = 3  # mine"]


STUCK = """
import pathlib, time

class Stuck:
    thread_safe = True

    def probabilities(self, views):
        if pathlib.Path("r/checkpoints").exists():
            pathlib.Path("stuck").touch()
            time.sleep(600)
        return views.mask / views.mask.sum(1, keepdims=True)
"""


@pytest.mark.slow
def test_a_second_ctrl_c_ends_a_run_whose_opponent_is_stuck_on_every_thread(tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    command = [sys.executable, ROOT / "train.py", "--out", "r", "--opponent", "stuck:Stuck"]
    with subprocess.Popen([*command, *flags(RUN)], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:
            wait_for((tmp_path / "stuck").exists, process)
            process.send_signal(signal.SIGINT)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, b"truc train --resume --out r" in said) == (130, True)


def test_a_full_disk_stops_the_run_with_its_checkpoints_whole(tmp_path, unstopped):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrucError, match="No space left"):
        fail_at_save(patch, 8, OSError(errno.ENOSPC, "No space left on device"))
        truc_agents.train(out=tmp_path, **RUN)
    assert weights(truc_agents.train(out=tmp_path, resume=True).checkpoint) == unstopped


def test_a_run_on_two_threads_resumes_exactly_too(tmp_path):
    settings = QUICK | {"hands": 1024, "steps": 20_000}
    whole = truc_agents.train(out=tmp_path / "a", **settings)
    part = truc_agents.train(out=tmp_path / "b", callback=lambda s: s["updates"] < 2, **settings)
    resumed = truc_agents.train(out=tmp_path / "b", resume=True)
    assert weights(part.checkpoint) != weights(resumed.checkpoint) == weights(whole.checkpoint)


def test_a_loss_that_is_not_finite_stops_the_run_before_it_is_saved(tmp_path, unstopped):
    calls, loss = itertools.count(), Ppo.loss

    def diverging(*args):
        total, measures = loss(*args)
        return total * (float("nan") if next(calls) > 10 else 1), measures

    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrucError, match="no longer finite"):
        patch.setattr(Ppo, "loss", diverging)
        truc_agents.train(out=tmp_path, **RUN)
    assert weights(truc_agents.train(out=tmp_path, resume=True).checkpoint) == unstopped


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resume": False}, "already holds a run"),
        ({"width": 32}, "width = 32: it was trained with width = 16"),
        ({"seed": 5}, "seed = 5"),
        ({"rules": "catalan"}, "ranks = "),
        ({"opponent": "honest"}, "opponent = honest"),
    ],
)
def test_a_run_is_never_overwritten_or_changed_by_a_conflict(mini_run, tmp_path, change, message):
    run = shutil.copytree(mini_run.folder, tmp_path / "run")
    before = {path: path.read_bytes() for path in run.rglob("[!.]*.*")}
    with pytest.raises(TrucError, match=message):
        truc_agents.train(out=run, **{"resume": True} | change)
    assert before == {path: path.read_bytes() for path in run.rglob("[!.]*.*")}


_JOBS = [
    lambda out: truc_agents.train(out=out, **RUN),
    lambda out: truc_agents.solve("mini", out=out),
]


@pytest.mark.parametrize("job", _JOBS)
def test_two_writers_cannot_share_a_folder(tmp_path, job):
    with locked(tmp_path), pytest.raises(TrucError, match="another process is writing"):
        job(tmp_path)


@pytest.mark.parametrize("job", _JOBS)
def test_a_folder_of_other_files_is_left_alone(tmp_path, job):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(TrucError, match="holds other files"):
        job(tmp_path)


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


SOLVE = {"rules": "mini", "target": 2, "three_ties": "nobody", "tolerance": 3e-4}


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    return stored(truc_agents.solve(out=tmp_path_factory.mktemp("solved"), **SOLVE).folder)


@pytest.mark.parametrize("moment", range(0, 36, 3))
@pytest.mark.slow
def test_a_solve_that_dies_in_a_save_twice_ends_the_same(tmp_path, solved, monkeypatch, moment):
    monkeypatch.setattr(solving, "SAVE_SECONDS", 0)
    for number in (moment, moment % 2):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            fail_at_save(patch, number)
            truc_agents.solve(out=tmp_path, **SOLVE)
    assert stored(truc_agents.solve(out=tmp_path, **SOLVE).folder) == solved


def test_a_solve_mends_a_damaged_score_and_says_so(tmp_path, solved, caplog):
    truc_agents.solve(out=tmp_path, **SOLVE)
    (tmp_path / "score-0-1.zlib").write_bytes(solved["score-0-1.zlib"][:-5])
    assert stored(truc_agents.solve(out=tmp_path, **SOLVE).folder) == solved
    assert "score-0-1.zlib" in caplog.text


def test_a_solve_with_other_settings_is_refused_by_name(mini_match):
    with pytest.raises(TrucError, match="made with episode match, not hand"):
        truc_agents.solve("mini", "hand", out=mini_match.folder)
