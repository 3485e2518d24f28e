"""Each example against its real library, and each notebook, at a small size."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import truc_agents
from support import ROOT, gain_over_its_start, random_views, weights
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
    output = run(tmp_path, ROOT / "examples/reward_bluffs.py", "--rules", "mini", "--steps", "3e5")

    def weak_raises(agent):
        for views in random_views("mini", steps=10):
            weak = (truc_agents.strength(views) < 1 / 3) & (views.mask[:, RAISE] > 0)
            yield from agent.probabilities(views)[weak, RAISE]

    plain, paid = (
        np.mean([*weak_raises(truc_agents.load(tmp_path / "runs" / name))])
        for name in ("plain", "paid")
    )
    assert paid - plain > 0.03  # ten seeds: 0.05 to 0.14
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


@pytest.fixture
def here(truc, capsys, monkeypatch):
    """Runs an example in this process, which has torch already."""

    def run_here(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        names = runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
        return names, capsys.readouterr().out

    return run_here


def test_a_policy_by_named_fields_beats_random_and_is_told_its_leaks(here):
    names, output = here("rule_of_thumb")
    assert "The costliest case is holding" in output
    assert truc_agents.duel(names["Thumb"](), "random", matches=400).interval[0] > 0.9


def test_optuna_prunes_a_run_by_its_exploitability(here):
    pytest.importorskip("optuna")
    names, _ = here("optuna_search", "--trials", 6, "--steps", 20_000)
    assert 0 < len(names["pruned"]) < 5


def test_weights_and_biases_gets_the_measures_offline(here, monkeypatch):
    pytest.importorskip("wandb")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    assert "exploitability/hand: " in here("wandb_logging", "--steps", 1000)[1]
    assert list(Path("wandb").glob("offline-run-*/*.wandb"))


def test_trl_trains_a_tiny_model_on_positions(here, truc, monkeypatch):
    transformers = pytest.importorskip("trl") and pytest.importorskip("transformers")
    import tokenizers

    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", Path("cache").absolute())
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    truc("positions", "--rules", "mini", "--count", 40, "--out", "p.jsonl")
    named = "fold", "accept", "raise", *"4567SCRA23"
    moves = ["<e>", *(f"{opening}{move}]" for move in named for opening in ("", "["))]
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({m: n for n, m in enumerate(moves)}, "<e>")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Split("\n", "removed")
    template = "{{ messages[-1]['content'] }}"
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<e>", pad_token="<e>", chat_template=template
    ).save_pretrained("tiny")
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(moves), num_attention_heads=2, bos_token_id=0, eos_token_id=0, **shape
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.LlamaForCausalLM(config).save_pretrained("tiny")
        names, output = here("grpo", "p.jsonl", "--model", "tiny", "--steps", 4, "--count", 8)
    logs = names["trainer"].state.log_history[:-1]
    assert all(log["reward"] <= 0 for log in logs) and any(log["reward_std"] for log in logs)
    assert weights("tiny/model.safetensors") != weights("runs/grpo/model.safetensors")
    assert "after: a score of" in output
