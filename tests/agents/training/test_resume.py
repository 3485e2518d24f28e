"""Nothing is lost, however a run or a solve stops."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import truc_agents
from support import QUICK, ROOT, flags, scalars, wait_for, weights
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.solver import solving
from truc_agents.storage import locked
from truc_agents.training import learner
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
def test_a_run_that_dies_in_a_save_twice_ends_the_same(tmp_path, unstopped, moment):
    for number in (moment, moment % 4):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            fail_at_save(patch, number)
            truc_agents.train(out=tmp_path, resume=True, **RUN)
    assert weights(truc_agents.train(out=tmp_path, resume=True, **RUN).checkpoint) == unstopped
    assert_no_doubled_steps(tmp_path)


@pytest.mark.slow
def test_real_kills_and_ctrl_c_change_no_weight(tmp_path):
    settings = RUN | {"steps": 150_000}
    command = [
        sys.executable,
        ROOT / "train.py",
        "--resume",
        "--out",
        tmp_path / "a",
        *flags(settings),
    ]
    for number in [signal.SIGKILL] * int(os.environ.get("KILLS", 2)) + [signal.SIGINT]:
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
    board = EventAccumulator(str(tmp_path)).Reload()  # the lost steps were written, and are purged
    assert [event.step for event in board.Scalars("loss/value")] == [
        int(path.stem) for path in checkpoints_of(tmp_path)[1:]
    ]


def test_a_full_disk_stops_the_run_with_its_checkpoints_whole(tmp_path, unstopped):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrucError, match="No space left"):
        fail_at_save(patch, 6, OSError(errno.ENOSPC, "No space left on device"))
        truc_agents.train(out=tmp_path, **RUN)
    assert weights(truc_agents.train(out=tmp_path, resume=True).checkpoint) == unstopped


def test_a_loss_that_is_not_finite_stops_the_run_before_it_is_saved(tmp_path, unstopped):
    calls, loss = itertools.count(), learner.loss

    def diverging(*args):
        total, measures = loss(*args)
        return total * (float("nan") if next(calls) > 20 else 1), measures

    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrucError, match="no longer finite"):
        patch.setattr(learner, "loss", diverging)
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
