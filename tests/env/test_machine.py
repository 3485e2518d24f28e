import errno
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from truc_agents.work import folders
from truc_env import TrucError
from truc_env.system import machine

V2 = {"proc/self/cgroup": "0::/jobs/ours\n", "sys/fs/cgroup/jobs/ours/cpu.max": "max 100000\n"}
V1 = {"proc/self/cgroup": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n"}
PERIOD = {"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n"}


@pytest.fixture
def container(tmp_path, monkeypatch):
    """A machine of 64 cores, with some files in /proc and /sys."""
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        (V2, 64),
        (V2 | {"sys/fs/cgroup/jobs/cpu.max": "250000 100000\n"}, 3),
        (V1 | PERIOD | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n"}, 64),
        (V1 | PERIOD | {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000\n"}, 1),
    ],
)
def test_the_cores_follow_a_containers_quota(container, files, cores):
    container(files)
    assert machine.core_count() == cores


@pytest.mark.parametrize(
    "files",
    [
        V2 | {"sys/fs/cgroup/jobs/ours/memory.max": "max", "sys/fs/cgroup/memory.max": "5000"},
        V1 | {"sys/fs/cgroup/memory/docker/a/memory.limit_in_bytes": "5000\n"},
    ],
)
def test_memory_follows_a_containers_limit(container, files):
    assert machine.memory() > 1e8
    container(files)
    assert machine.memory() == 5000


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limit")
def test_memory_is_what_is_left_of_the_address_space(monkeypatch):
    limit = psutil.Process().memory_info().vms + 10**8
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (limit, limit))
    assert machine.memory() == pytest.approx(psutil.Process().memory_info().rss + 1e8, abs=5e7)


def test_a_jobs_error_does_not_wait_for_a_stuck_job():
    release = threading.Event()
    with pytest.raises(ZeroDivisionError):
        list(machine.parallel_map(lambda job: release.wait() if job else 1 / 0, range(9), 2))
    release.set()


STUCK = """
import threading, sys
from truc_agents import cli
from truc_env.system import machine
machine.core_count = lambda: 2
class Stuck:
    thread_safe = True
    def probabilities(self, views):
        print("stuck", flush=True)
        threading.Event().wait()
sys.exit(cli.main(["eval", "__main__:Stuck", "honest", "--rules", "mini"]))
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_a_duel_whose_agent_is_stuck():
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{STUCK}"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(5) == b"stuck"
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_filesystem_without_flock_still_has_one_writer(tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with folders.locked(tmp_path):
        assert folders.is_empty(tmp_path)
        with pytest.raises(TrucError, match="another process"), folders.locked(tmp_path):
            pytest.fail("two writers")
    with folders.locked(tmp_path):
        assert folders.is_empty(tmp_path)
