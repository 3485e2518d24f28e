"""What is released stays: the names and flags that the docs show, and what users have stored.

The files in `fixtures/` are never made again. A new format version adds its own beside them.
"""

import argparse
import importlib
import inspect
import json
import pkgutil
import re
import shutil
from collections import ChainMap

import numpy as np
import pytest
from scipy.special import softmax

import truc_agents
from support import FIXTURES, random_actions
from truc_agents.training.run.resolving import resolve
from truc_env import BatchEnv, Game, Rules, Views, records
from truc_env.agents.policy import ask
from truc_env.rules import PRESETS

V1, V2, V3 = (FIXTURES / f"v{number}" for number in (1, 2, 3))


def stored(name, version=V1):
    return json.loads((version / name).read_text())


def still_works(line):
    """A line is `truc COMMAND FLAG`, a dotted name, or `NAME(PLACE, PARAMETER)`."""
    if line.startswith("truc "):
        _, command, flag = line.split()
        parser = argparse.ArgumentParser()
        importlib.import_module(f"truc_agents.cli.{command}").arguments(parser)
        return flag in parser._option_string_actions
    name, place, parameter = re.fullmatch(r"([\w.]+)(?:\((.+), (\w+)\))?", line).groups()
    owner, _, member = name.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    if parameter is None:
        return hasattr(owner, member) or member in getattr(owner, "__dataclass_fields__", ())
    found = getattr(owner, member)
    names = list(inspect.signature(getattr(found, "__func__", found)).parameters)
    return parameter in names and place in ("*", str(names.index(parameter)))


def test_the_names_and_flags_that_released_docs_show_are_still_there():
    lines = (FIXTURES / "documented.txt").read_text().splitlines()
    assert [line for line in lines if not still_works(line)] == []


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


@pytest.mark.parametrize(
    "path", [V1 / "run", V1 / "release-run", V2 / "run"], ids=lambda p: "-".join(p.parts[-2:])
)
def test_a_stored_run_goes_on_from_what_it_had_learned(tmp_path, path):
    def plays(agent):
        return softmax(truc_agents.load(agent).logits(golden_views().records), axis=1)

    decisions = int(max(path.glob("checkpoints/*")).stem)
    copy = shutil.copytree(path, tmp_path / "run")
    run = truc_agents.train(out=copy, resume=True, steps=decisions + 1)
    assert run.decisions > decisions
    untrained = truc_agents.train(path / "config.toml", out=tmp_path / "new", steps=1)
    learned = np.abs(plays(path) - plays(untrained.checkpoint)).max()
    assert 0 < np.abs(plays(run.checkpoint) - plays(path)).max() < learned / 4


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
