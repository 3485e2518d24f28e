"""What is released stays: the public names and flags, and what users have stored.

The files in `fixtures/` are never made again. A new format version adds its own beside them.
"""

import json
import shutil
from collections import ChainMap

import numpy as np
import pytest

import truc_agents
from support import FIXTURES, random_actions
from truc_agents.training.run.resolving import resolve
from truc_env import BatchEnv, Game, Rules, Views, records
from truc_env.policy import ask
from truc_env.rules import PRESETS

V1, V2, V3 = (FIXTURES / f"v{number}" for number in (1, 2, 3))
MODULES = ("truc_env", "truc_env.truc_v0", "truc_env.records", "truc_agents", "truc_agents.cli")
MODULES += ("truc_agents.reports.plots", "truc_env.openspiel", "truc_env.sb3")
MODULES += ("truc_env.single", "truc_env.text")
PROTOCOLS = truc_agents.Policy, truc_agents.Player


def stored(name, version=V1):
    return json.loads((version / name).read_text())


def packed(bits):
    return np.packbits(bits.astype(bool)).tobytes().hex()


def playthrough(preset, actions=None):
    """Seeded play from the start, and again near the end of the match."""
    rng, batch, steps = np.random.default_rng(0), BatchEnv(1, preset, seed=1, reward="points"), []
    for score in ([0, 0], [batch.rules.target - 1, 2]):
        step = batch.reset(options={"score": score})
        for _ in range(20):
            views = step.views
            action = actions[len(steps)] if actions else int(random_actions(views.mask, rng)[0])
            seat, step = int(step.seat[0]), batch.step([action])
            seen = f"{packed(views.observation)} {packed(views.mask)}"
            steps.append(f"{seat} {seen} {action} {step.rewards[0, 0]:g}")
    return steps


@pytest.mark.parametrize("preset", PRESETS)
def test_the_golden_playthroughs(preset):
    golden = ChainMap(*(stored("playthroughs.json", version) for version in (V1, V2, V3)))[preset]
    assert playthrough(preset, [int(line.split()[3]) for line in golden]) == golden


def golden_views():
    rows = [bytes.fromhex(line.split()[1]) for line in stored("playthroughs.json")["mini"][::4]]
    size = Game("mini").view().observation.shape[1]
    return Views.from_observation(
        [np.unpackbits(np.frombuffer(r, np.uint8))[:size] for r in rows], "mini"
    )


AGENTS = [version / name for version in (V1, V2) for name in ("checkpoint.safetensors", "run")]


@pytest.mark.parametrize("path", [*AGENTS, V1 / "solution"], ids=lambda p: "-".join(p.parts[-2:]))
def test_a_stored_agent_gives_its_probabilities(path):
    expected = stored("probabilities.json", path.parent)[path.name]
    np.testing.assert_allclose(ask(truc_agents.load(path), golden_views()), expected, atol=1e-5)


@pytest.mark.parametrize("version", [V1, V2], ids=lambda path: path.name)
def test_a_stored_run_resumes(tmp_path, version):
    run = truc_agents.train(
        out=shutil.copytree(version / "run", tmp_path / "r"), resume=True, steps=9000
    )
    assert run.decisions >= 9000
    assert run.config.network.width == 4


def test_a_run_of_format_1_goes_on_as_it_did_in_its_own_release(tmp_path):
    expected, run = stored("release-run-resumed.json"), V1 / "release-run"
    run = truc_agents.train(
        out=shutil.copytree(run, tmp_path / "r"), resume=True, steps=expected["steps"]
    )
    assert run.decisions == expected["decisions"]
    found = ask(truc_agents.load(run.checkpoint), golden_views())
    np.testing.assert_allclose(found, expected["probabilities"], atol=2e-5)


def test_a_stored_solution_is_as_exploitable_as_it_says():
    measured = truc_agents.exploit(V1 / "solution", episode="hand").exploitability
    assert measured == pytest.approx(stored("solution/solution.json")["exploitability"], abs=1e-6)


def test_a_stored_solution_of_teams_is_as_exploitable_as_it_says():
    measured = truc_agents.exploit(V3 / "teams", episode="hand").exploitability
    assert measured == pytest.approx(stored("teams/solution.json", V3)["exploitability"], abs=1e-6)


def test_stored_records_replay():
    assert [replay.error for replay in records.replay(V1 / "records.jsonl")] == [None] * 7


def test_a_stored_config_and_rules_file_mean_the_same():
    config = resolve(V1 / "config.toml", {})
    assert (config.steps, config.ppo.learning_rate, config.network.width) == (10**6, 3e-4, 64)
    assert (
        config.rules == Rules.load(V1 / "rules.toml") == Rules.load("le-truc", players=2, target=9)
    )
