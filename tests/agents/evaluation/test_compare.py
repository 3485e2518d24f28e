"""Comparing recipes over seeds."""

import csv
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy import stats

import truc_agents
from support import ROOT, wait_for, weights
from truc_agents.evaluation.comparing import benchmark, comparison, recipes, results, trial
from truc_agents.reports import comparison_tables as tables
from truc_agents.training.run.resolving import resolve

TINY = 'rules = "mini"\nepisode = "hand"\nsteps = 4000\nhands = 128\nwidth = 16\n'
TINY += "critic_width = 16\ncheckpoint_steps = [2000]\n"
VARIED = TINY + "[ppo]\nlearning_rate = [1e-7, 0.05]\n"
QUICKLY = ("--threads", 1, "--matches", 200)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    (config := folder / "=<b>$x$.toml").write_text(VARIED)
    return config, truc_agents.compare(config, 2, folder / "out", threads=1, matches=200)


def test_the_figures_are_those_of_the_runs(compared):
    _, result = compared
    learned, idle = result.groups
    assert (learned.name, idle.seeds) == ("=<b>$x$ learning_rate=0.05", 2)
    for group in result.groups:
        found = [truc_agents.exploit(r.folder, episode="hand").exploitability for r in group.runs]
        assert found[0] != found[1]
        assert group.mean == pytest.approx(np.mean(found))
        assert group.interval[1] == pytest.approx(
            stats.ttest_1samp(found, 0).confidence_interval()[1]
        )
        assert [2000 <= point.decisions < 4000 for point in group.runs[0].curve] == [True, False]
    (pair,) = result.pairs
    assert pair.difference.mean == pytest.approx(idle.mean - learned.mean)
    assert pair.head_to_head.mean > 0.1


def test_it_writes_a_page_a_table_and_vector_figures_in_which_a_name_stays_text(compared):
    _, result = compared
    page = (result.folder / "report.html").read_text()
    assert ("=&lt;b&gt;$x$" in page, "<b>" in page, "told apart" in page) == (True, False, True)
    with (result.folder / "results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["recipe"][:2] for row in rows} == {"'="}
    finals = [float(row["exploitability"]) for row in rows if row["final"] == "True"]
    assert np.mean(finals[:2]) == pytest.approx(result.groups[0].mean)
    figures = {path.name: path.read_bytes() for path in (result.folder / "figures").iterdir()}
    assert len(figures) == 4
    assert not any(b"/Type3" in data or b"<image" in data for data in figures.values())


@pytest.mark.slow
def test_finished_runs_are_grouped_by_their_settings_and_missing_seeds_are_trained(compared, truc):
    _, result = compared
    runs = [run.folder for run in result.groups[0].runs]
    same = truc("compare", *runs, result.groups[1].runs[0].folder, *QUICKLY, "--json").json
    assert [group["seeds"] for group in same["groups"]] == [2, 1]
    assert same["groups"][0]["mean"] == result.groups[0].mean
    assert (same["groups"][1]["interval"], same["pairs"][0]["told_apart"]) == ([None] * 2, False)
    assert not Path("runs/compare/runs").exists()
    more = truc("compare", runs[0], "--seeds", 2, *QUICKLY)
    assert f"{result.groups[0].mean:.3f}" in more.out
    assert "one out" in truc("compare", runs[0], runs[0]).err
    assert "for configs" in truc("compare", runs[0], "--steps", 10).err


def test_nothing_is_trained_or_measured_twice_but_an_edited_config_is(compared, monkeypatch):
    config, result = compared

    def again():
        return truc_agents.compare(config, 2, result.folder, threads=1, matches=200)

    monkeypatch.setattr(trial, "best_response", None)
    assert again().groups == result.groups
    (before,), (after,) = (
        recipes.of_config(config, {"learning_rate": 0.05} | edit) for edit in ({}, {"steps": 4001})
    )
    assert before.folder != after.folder


@pytest.mark.slow
def test_on_two_cores_it_goes_on_after_a_kill_to_the_same_agents(compared, tmp_path):
    config, result = compared
    command = [sys.executable, "-c", "import sys, truc_agents.cli as c; sys.exit(c.main())"]
    command += ["compare", config, "--seeds", "2", "--threads", "2", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_for(lambda: any(tmp_path.glob("runs/*/*/checkpoints/*2000.safetensors")), process)
        helpers = [p for p in psutil.Process(process.pid).children() if "Loky" in str(p.cmdline())]
        process.kill()
        process.communicate(timeout=60)  # until the helpers too have closed the pipe
    assert (len(helpers), (tmp_path / "report.html").exists()) == (2, False)
    resumed = truc_agents.compare(config, 2, tmp_path, threads=1, matches=200)
    for ours, theirs in zip(resumed.groups, result.groups, strict=True):
        assert ours.mean == theirs.mean
        last = (max(group.runs[1].folder.glob("checkpoints/*")) for group in (ours, theirs))
        assert weights(next(last)) == weights(next(last))


@pytest.mark.slow
def test_each_game_has_its_own_measure_and_a_bound_is_called_one(truc):
    Path("a.toml").write_text(TINY.replace("[2000]", "[4000]").replace('"hand"', '"match"'))
    Path("b.toml").write_text(TINY.replace('"mini"', '"le-truc"') + "exploiter_steps = 2000")
    found = truc("compare", "a.toml", "b.toml", "--seeds", 1, *QUICKLY, "--json").json
    small, teams = found["groups"]
    assert (small["episode"], small["exact"], teams["exact"]) == ("match", True, False)
    exact = truc_agents.exploit(small["runs"][0]["folder"]).exploitability
    assert (small["mean"], found["pairs"]) == (pytest.approx(exact), [])
    assert "lower bound" in Path("runs/compare/report.html").read_text()


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("seed = [1, 2]", [], "--seeds"),
        ("pull = []", [], "empty"),
        ("pull = [0.5, -1]", [], "a.toml: pull cannot be -1"),
        (f"hands = {list(range(64, 75))}\nwidth = {list(range(8, 18))}", [], "110 recipes"),
        ('algorithm = ["ppo", "nfsp"]\npull = 0.1', [], "nfsp does not use it"),
        ("", ["--seeds", 0], "seeds"),
        ("", ["--exploiter-steps", 10], "cannot be exact"),
        ("", ["--out", "."], "other files"),
        ("steps = 10", ["--benchmark"], "the benchmark decides steps"),
        ("", ["--benchmark", "--seeds", 2], "seeds"),
        ("", ["--benchmark", "--rules", "put"], "unknown game"),
    ],
)
def test_bad_input_is_refused_before_any_training(truc, text, words, cause):
    Path("a.toml").write_text(text)
    result = truc("compare", "a.toml", *words)
    assert (result.status, cause in result.err, Path("runs").exists()) == (2, True, False)


def test_a_list_is_one_value_where_a_setting_takes_one(tmp_path):
    (file := tmp_path / "a.toml").write_text("stakes = [1, 2]\ntarget = [6, 9]\nwidth = [8]")
    assert [(r.name, r.config.rules.target) for r in recipes.of_config(file, {})] == [
        ("a", 6),
        ("a", 9),
    ]
    file.write_text("stakes = [[1, 2], [1, 3]]")
    assert [r.config.rules.stakes for r in recipes.of_config(file, {})] == [(1, 2), (1, 3)]


@pytest.mark.slow
def test_a_bound_tells_recipes_apart_only_if_its_budget_is_known_to_rank(tmp_path, monkeypatch):
    (config := tmp_path / "a.toml").write_text(VARIED.replace('"mini"', '"le-truc"'))
    settings = {"threads": 1, "matches": 2, "exploiter_steps": 1, "steps": 1}
    monkeypatch.setattr(comparison, "difference", lambda *_: results.Mean(1, (0.9, 1.1)))
    monkeypatch.setitem(trial._BLUFFING, "hand", 10)
    found = truc_agents.compare(config, 1, tmp_path / "out", **settings)
    assert not found.pairs[0].told_apart
    assert "true order" in tables.findings(found, found.groups[0].game)[0]
    assert results.can_rank(found.groups[0], 10**9)


def test_the_difference_has_welchs_interval(rng):
    first, second = rng.normal(0, 1, 3).tolist(), rng.normal(1, 3, 5).tolist()
    expected = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    assert results.difference(first, second).interval == pytest.approx(tuple(expected))
    assert math.isnan(results.difference(first[:1], second).interval[0])


def test_the_benchmark_has_not_changed_within_its_version(tmp_path):
    """Nor has what names a recipe's folder, or an upgrade would train every run again."""
    (mine := tmp_path / "mine.toml").write_text("pull = 0.1")
    found = benchmark.recipes([mine], {})
    assert [r.config.steps for r in found if r.name == "mine"] == [*benchmark.DECISIONS.values()]
    stored = (ROOT / f"tests/fixtures/benchmark-{benchmark.VERSION}.json").read_text()
    for recipe, settings in zip(benchmark.recipes([], {}), json.loads(stored), strict=True):
        assert json.loads(recipes.identity(recipe.config)) == settings


@pytest.mark.parametrize("setting", [{"by_stake": False}, {"even_average": True}])
def test_a_newer_setting_tells_recipes_apart_once_it_is_changed(setting):
    assert recipes.identity(resolve(None, setting)) != recipes.identity(resolve(None, {}))


@pytest.mark.parametrize("name", ["ppo", "league"])
def test_the_configs_of_the_baselines_are_the_benchmarks(name):
    theirs = Path(benchmark.__file__).with_name(f"{name}.toml")
    assert resolve(ROOT / f"configs/{name}.toml", {}) == resolve(theirs, {})
