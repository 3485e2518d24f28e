"""Two ranks on loopback."""

import os
import socket
import subprocess
import sys

import pytest

import truc_agents
from support import flags, wait_for, weights
from truc_agents.policies.checkpoint import checkpoints_of

pytestmark = pytest.mark.slow

SETTINGS = {"rules": "mini", "episode": "hand", "width": 32, "critic_width": 32, "hands": 512}
SETTINGS |= {"matches": 0, "threads": 1, "steps": 300_000, "checkpoint_seconds": 0.3}
# train.py, but each rank also writes down its weights after every update, before any save.
WATCHED = """
import os, sys, zlib
from truc_agents.cli import main
from truc_agents.training.algorithms.ppo import Ppo

update = Ppo.update
def watched(self):
    scalars = update(self)
    marks = [zlib.crc32(p.detach().numpy().tobytes()) for p in self.parameters()]
    with open(f"rank-{os.environ['RANK']}", "a") as file:
        print(self.trainer.clock.decisions, marks, file=file)
    return scalars
Ppo.update = watched
sys.exit(main(["train", *sys.argv[1:]]))
"""
# train.py, but rank 1 is killed once, some way into the run.
KILLED = """
import os, pathlib, signal, sys
from truc_agents.cli import main
from truc_agents.training.algorithms.ppo import Ppo

update, mark = Ppo.update, pathlib.Path("killed")
def dying(self):
    if os.environ["RANK"] == "1" and self.trainer.progress > 0.7 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return update(self)
Ppo.update = dying
sys.exit(main(["train", *sys.argv[1:]]))
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def test_ranks_stay_identical_and_learn_and_are_restarted_after_a_kill(tmp_path):
    words = ["--resume", "--out", tmp_path / "two", *flags(SETTINGS)]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, "-c", WATCHED, *words]
    writer, other = (
        subprocess.Popen(
            command, env=env | group | {"RANK": rank}, cwd=tmp_path, stderr=subprocess.PIPE
        )
        for rank in "01"
    )
    with writer, other:
        wait_for(lambda: len(checkpoints_of(tmp_path / "two")) > 2, writer)
        other.kill()
        assert b"lost touch with another rank" in writer.communicate()[1]
    first, second = ((tmp_path / f"rank-{rank}").read_text().splitlines() for rank in "01")
    assert first[: len(second) - 1] == second[:-1] != []
    saved = {path: weights(path) for path in checkpoints_of(tmp_path / "two")[:1]}
    stopped_at = int(checkpoints_of(tmp_path / "two")[-1].stem)

    (tmp_path / "killed.py").write_text(KILLED)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=3"]
    torchrun += ["--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{free_port()}"]
    command = [sys.executable, *torchrun, "--local-addr=127.0.0.1", "killed.py", *words]
    done = subprocess.run(
        command, env=env, cwd=tmp_path, check=True, capture_output=True, text=True, timeout=400
    )
    assert (tmp_path / "killed").exists()
    assert done.stdout.count("Checkpoint:") == 1
    assert stopped_at < SETTINGS["steps"] <= int(checkpoints_of(tmp_path / "two")[-1].stem)
    assert saved == {path: weights(path) for path in saved}

    untrained, trained = (
        truc_agents.exploit(agent, episode="hand").exploitability
        for agent in (next(iter(saved)), tmp_path / "two")
    )
    assert trained < untrained / 2
