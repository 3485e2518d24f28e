"""Each example against its real library, and each notebook, at a small size."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

import truc_agents
from support import ROOT, gain_over_its_start, random_views
from truc_env import RAISE

pytestmark = pytest.mark.slow
ALONE = os.environ | {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive", "PYTHONPATH": str(ROOT)}


def run(folder, *words, python=sys.executable):
    done = subprocess.run([python, *words], cwd=folder, env=ALONE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def lower_bound(output):
    return float(re.findall(r"\((\S+) to \S+\)", output)[-1])


def test_stable_baselines3_beats_caller_and_comes_back_as_a_policy(tmp_path):
    pytest.importorskip("sb3_contrib")
    assert lower_bound(run(tmp_path, ROOT / "examples/sb3_ppo.py", "--steps", "60000")) > 0.5
    code = "from truc_agents.cli import main; main('eval examples.sb3_ppo:policy caller'.split())"
    assert float(re.search(r"win rate .*\((\S+) to", run(tmp_path, "-c", code))[1]) > 50


@pytest.mark.parametrize(
    ("library", "example", "steps"),
    [("torchrl", "torchrl_ppo", 20_000), ("tianshou", "tianshou_dqn", 2000)],
)
def test_another_trainer_learns_to_beat_random(tmp_path, library, example, steps):
    pytest.importorskip(library)
    assert lower_bound(run(tmp_path, ROOT / f"examples/{example}.py", "--steps", str(steps))) > 0.2


def test_rllib_learns_to_beat_random(tmp_path):
    python = ROOT / ".venv-rllib/bin/python"
    if not python.exists():
        pytest.skip("`make test` makes RLlib's environment")
    output = run(tmp_path, ROOT / "examples/rllib_ppo.py", "--steps", "4000", python=python)
    assert lower_bound(output) > 0.05  # ten seeds: 0.15 to 0.32


def test_openspiels_own_cfr_finds_the_value_of_mini(tmp_path):
    pytest.importorskip("pyspiel")
    output = run(tmp_path, ROOT / "examples/openspiel_cfr.py", "--iterations", "60")
    assert float(re.search(r"value: (\S+)", output)[1]) == pytest.approx(-0.088, abs=0.002)


@pytest.mark.parametrize(("example", "model"), [("own_network", "Gated"), ("own_algorithm", None)])
def test_your_own_code_learns(tmp_path, example, model):
    """REINFORCE circles round an equilibrium, so its exploitability says little of its learning."""
    output = run(tmp_path, ROOT / f"examples/{example}.py", "--rules", "mini", "--steps", "100000")
    assert "exploitability: " in output
    own = model and runpy.run_path(str(ROOT / f"examples/{example}.py"))[model]
    assert gain_over_its_start(next(tmp_path.glob("runs/*")), own) > 0.3  # ten seeds: 0.53 or more


def test_a_network_learns_to_play_as_the_solution_does(tmp_path):
    output = run(tmp_path, ROOT / "examples/distil.py", "--rules", "mini", "--steps", "100000")
    honest = truc_agents.exploit("honest", "mini", "hand").exploitability
    assert float(re.search(r"exploitability: (\S+)", output)[1]) < honest / 2


def test_paying_for_bluffs_makes_an_agent_bluff_more(tmp_path):
    """What that does to exploitability takes a longer run to show: early on, it can even help."""
    output = run(tmp_path, ROOT / "examples/reward_bluffs.py", "--rules", "mini", "--steps", "1e5")

    def weak_raises(agent):
        for views in random_views("mini", steps=10):
            weak = (truc_agents.strength(views) < 1 / 3) & (views.mask[:, RAISE] > 0)
            yield from agent.probabilities(views)[weak, RAISE]

    plain, paid = (
        np.mean([*weak_raises(truc_agents.load(tmp_path / "runs" / name))])
        for name in ("plain", "paid")
    )
    assert paid - plain > 0.07  # ten seeds: 0.13 to 0.37
    exact = truc_agents.exploit(tmp_path / "runs/paid", episode="hand").exploitability
    assert output.endswith(f"exploitability: {exact:.3f}\n")


def test_a_recurrent_agent_learns_to_beat_caller(tmp_path):
    output = run(tmp_path, ROOT / "examples/recurrent.py", "--rules", "mini", "--steps", "250000")
    assert lower_bound(output.splitlines()[0]) > 0.5


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("TRUC_QUICK", "1")
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "notebooks/gestures.csv", tmp_path)
    notebook = nbclient.execute(nbformat.read(path, as_version=4))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
