import json
import pickle
import shutil

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import truc_agents
from support import random_views
from truc_agents.policies.checkpoint import checkpoints_of
from truc_env import Rules, TrucError
from truc_env.agents.policy import ask


def same_policy(a, b):
    return all(np.array_equal(ask(a, views), ask(b, views)) for views in random_views("mini"))


def test_the_file_alone_is_enough(mini_run, tmp_path):
    policy = truc_agents.load(shutil.copy(mini_run.checkpoint, tmp_path / "agent"))
    assert policy.rules == Rules.load("mini")
    assert same_policy(policy, truc_agents.load(mini_run.folder))
    assert same_policy(policy, pickle.loads(pickle.dumps(policy)))


def test_the_stored_weights_are_a_plain_network_on_the_observation(mini_run):
    weights, policy = load_file(mini_run.checkpoint), truc_agents.load(mini_run.checkpoint)
    views = next(random_views("mini"))
    signal = views.observation
    for n in range(3):
        logits = signal @ weights[f"policy.{n}.weight"].T + weights[f"policy.{n}.bias"]
        signal = np.maximum(logits, 0)
    chances = ask(policy, views)
    odds = chances[:, 2] / chances[np.arange(len(views)), 3 + views.hand[:, 0]]
    assert odds == pytest.approx(np.exp(logits[:, 2] - logits[:, 3]), rel=1e-4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "cut off"),
        (lambda data: data[:100], "cut off"),
        (lambda data: data[:-1], "cut off"),
        (lambda data: data[:-3] + bytes([data[-3] ^ 1]) + data[-2:], "checksum"),
        (lambda data: pickle.dumps({"weights": 1}), "not a checkpoint"),
        (lambda data: b"\xff" * 8 + data[8:], "not a checkpoint"),
    ],
)
def test_a_damaged_checkpoint_is_refused(mini_run, tmp_path, spoil, message):
    (tmp_path / "bad.safetensors").write_bytes(spoil(mini_run.checkpoint.read_bytes()))
    with pytest.raises(TrucError, match=f"bad.safetensors.*{message}"):
        truc_agents.load(tmp_path / "bad.safetensors")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "not a truc-rl checkpoint"),
        ({"version": 4}, "Upgrade truc-rl"),
        ({"observation": 2}, "observation is in format version 2"),
        ({"network": {"width": 10**9, "depth": 2}}, "width must be .* to 4,096"),
        ({"network": {"width": 16, "depth": 10**9}}, "depth must be"),
        ({"network": {"width": 4096, "depth": 2}}, "does not fit"),
        ({"rules": {}}, "does not fit"),
        ({"rules": 7}, "not a checkpoint"),
        ({"version": 1}, "header does not match its checksum"),
        ({"algorithm": "qpo"}, "header does not match its checksum"),
    ],
)
def test_a_false_header_is_refused(mini_run, tmp_path, change, message):
    with safe_open(mini_run.checkpoint, "numpy") as file:
        ((key, text),) = file.metadata().items()
    header = change and {key: json.dumps(json.loads(text) | change)}
    save_file(load_file(mini_run.checkpoint), tmp_path / "bad", header)
    with pytest.raises(TrucError, match=message):
        truc_agents.load(tmp_path / "bad")


def test_a_damaged_latest_checkpoint_falls_back_and_says_so(mini_run, tmp_path, caplog):
    run = shutil.copytree(mini_run.folder, tmp_path / "run")
    *_, before, last = checkpoints_of(run)
    last.write_bytes(last.read_bytes()[:999])
    assert same_policy(truc_agents.load(run), truc_agents.load(before))
    assert "Falling back" in caplog.text


def test_an_agent_for_other_rules_is_refused(mini_run):
    with pytest.raises(TrucError, match="built for mini, not catalan: they differ in ranks"):
        truc_agents.duel(mini_run.folder, "honest", "catalan")
