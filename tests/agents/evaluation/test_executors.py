"""A comparison gives the same results wherever its runs are trained."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import truc_agents
from support import QUICK, weights
from truc_agents.policies.checkpoint import checkpoints_of
from truc_env import TrucError

SETTINGS = QUICK | {"episode": "hand", "steps": 20_000, "checkpoint_steps": 2000, "matches": 2}
del SETTINGS["threads"]


def compare(folder, **more):
    (config := folder / "c.toml").write_text("")
    group = truc_agents.compare(config, 2, folder / "out", **SETTINGS, **more).groups[0]
    return group.mean, [weights(max(run.folder.glob("checkpoints/*"))) for run in group.runs]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return compare(tmp_path_factory.mktemp("local"), threads=1)


class Losing(ThreadPoolExecutor):
    """It loses its first jobs."""

    lost = 2

    def submit(self, *call):
        self.lost -= 1
        if self.lost < 0:
            return super().submit(*call)
        (future := Future()).set_exception(ConnectionError("gone"))
        return future


@pytest.mark.slow
def test_any_executor_will_do_and_a_lost_job_is_submitted_again(local, tmp_path):
    with Losing(2) as executor:
        assert compare(tmp_path, executor=executor) == local
        executor.lost = 99
        with pytest.raises(TrucError, match=r"lost 4 times\. gone"):
            compare(tmp_path, executor=executor)


@pytest.mark.slow
def test_submitit_does_too(local, tmp_path):
    submitit = pytest.importorskip("submitit")
    assert compare(tmp_path, executor=submitit.LocalExecutor(tmp_path / "logs")) == local


@pytest.mark.slow
def test_on_two_nodes_of_ray_a_killed_worker_changes_nothing(local, tmp_path, monkeypatch):
    # With a cluster's config at home, Ray asks no cloud's metadata server where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # it listens on loopback only
    node = {"num_cpus": 1, "object_store_memory": 80_000_000}
    nodes = pytest.importorskip("ray.cluster_utils").Cluster(
        True, head_node_args=node | {"include_dashboard": False}
    )
    killed = []

    def kill(done, text):
        for worker in psutil.Process().children(recursive=True) if not killed else ():
            with suppress(psutil.Error, OSError):
                held = [file.path for file in worker.open_files() if "/runs/" in file.path]
                if held and len(checkpoints_of(Path(held[0]).parent)) > 1:
                    worker.kill()
                    return killed.append(worker)

    try:
        nodes.add_node(**node)
        assert compare(tmp_path, executor=f"ray:{nodes.address}", progress=kill) == local
    finally:
        nodes.shutdown()
    assert killed


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--on", "spark"], "ray"), (["--on", "ray", "--threads", 2], "for the local pool")],
)
def test_a_wrong_cluster_is_refused(truc, words, message):
    Path("c.toml").write_text('rules = "mini"')
    result = truc("compare", "c.toml", *words)
    assert (result.status, message in result.err) == (2, True)
