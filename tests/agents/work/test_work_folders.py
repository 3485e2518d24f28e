"""A stored result is used again for the same work, and never for any other."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import truc_agents
from support import FIXTURES, QUICK, Quirky, weights
from truc_agents.evaluation.comparing import recipes
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.reports import comparison_files
from truc_agents.solver import response
from truc_agents.training.run import folder as run_folder
from truc_agents.work.folders import locked, work_folder
from truc_env import RAISE, TrucError
from truc_env.agents.player import Seated
from truc_env.rules import PRESETS

RUN = QUICK | {"episode": "hand", "hands": 64, "threads": 1}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(comparison_files, "write", lambda result: None)  # its figures take seconds


def duel(agent, matches=20, **more):
    return truc_agents.duel(agent, "honest", "mini", matches, **{"out": "duel"} | more)


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*.*")}


def stop_after(share):
    def progress(done, text=""):
        if done > share:
            raise KeyboardInterrupt

    return progress


def bonus(size):
    return lambda views, actions: size * (actions == RAISE)


def test_a_folder_is_for_one_kind_of_work_and_one_process():
    duel("random")
    with pytest.raises(TrucError, match="holds a duel, not a solution"):
        truc_agents.solve("mini", "hand", out="duel")
    with locked(Path("duel")), pytest.raises(TrucError, match="another process"):
        duel("random")


def test_rules_count_by_their_options_whatever_they_are_called(monkeypatch):
    first = duel("random", target=3)
    monkeypatch.setitem(PRESETS, "short", first.rules)
    assert duel("random", target=3) == first
    with pytest.raises(TrucError, match="made with rules short, not mini"):
        duel("random")


def test_work_that_wrote_nothing_leaves_nothing():
    with pytest.raises(TrucError, match="mine"), work_folder(Path("a/b"), "duel", {"seed": 1}):
        raise TrucError("mine")
    assert not Path("a").exists()


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "kind": "duel"}', '{"version": 99}'])
def test_a_manifest_that_cannot_be_read_is_refused(text):
    duel("random")
    Path("duel/work.json").write_text(text)
    with pytest.raises(TrucError, match=r"damaged|99"):
        duel("random")


def test_a_duel_knows_an_agent_by_its_weights_and_not_by_its_name(mini_run):
    *_, older, newer = checkpoints_of(mini_run.folder)
    first, before = duel(shutil.copy(older, "agent.safetensors")), files("duel")
    assert duel(older) == first
    with pytest.raises(TrucError, match="another first agent"):
        duel(shutil.copy(newer, "agent.safetensors"))
    assert files("duel") == before


def test_a_duel_knows_a_response_by_its_strategy():
    for name in ("honest", "maniac"):
        truc_agents.exploit(name, "mini", "hand", out=name)
    duel("./honest", episode="hand")
    with pytest.raises(TrucError, match="another first agent"):
        duel("./maniac", episode="hand")


def test_a_duel_notices_a_file_that_an_agent_reads_as_it_plays():
    class Reader:
        def probabilities(self, views):
            return Quirky(int(Path("seed.txt").read_text())).probabilities(views)

    Path("seed.txt").write_text("1")
    first = duel(Reader())
    assert duel(Reader()) == first
    Path("seed.txt").write_text("2")
    with pytest.raises(TrucError, match="another first agent"):
        duel(Reader())


class Counting:
    """It raises by how often it was asked, which it learns in `decide`."""

    def __init__(self):
        self.asked = 0

    def decide(self, views, tables, seat):
        self.asked += 1
        return Quirky(self.asked).probabilities(views)

    def hand_ended(self, views, tables, seat, points):
        pass

    def match_ended(self, views, tables, seat, results):
        pass


def test_an_agent_with_a_memory_goes_on_as_if_it_had_never_stopped(monkeypatch):
    whole = duel(Counting(), out="whole")
    with pytest.raises(KeyboardInterrupt):
        duel(Counting(), progress=stop_after(0.55))
    assert duel(Counting()) == whole
    assert files("duel")["hands.jsonl"] == files("whole")["hands.jsonl"]
    for method in ("ask", "tell"):
        monkeypatch.setattr(Seated, method, None)
    assert duel(Counting()) == whole


@pytest.mark.parametrize("options", [{}, {"three_ties": "nobody"}])
@pytest.mark.slow
def test_an_exact_response_goes_on_from_the_score_that_it_had_reached(monkeypatch, options):
    def exploit(out, **more):
        found = truc_agents.exploit("bluffer", "mini", **more, **options, out=out)
        return found.exploitability, found.leaks

    whole, asked, strategy_of = exploit("whole"), [], response.strategy_of
    with pytest.raises(KeyboardInterrupt):
        exploit("part", progress=stop_after(0.7))
    monkeypatch.setattr(response, "strategy_of", lambda *a: asked.append(a[-1]) or strategy_of(*a))
    assert (exploit("part"), exploit("part"), files("part")) == (whole, whole, files("whole"))
    assert 0 < len(asked) <= 4  # of the 16 scores


def test_a_run_refuses_to_go_on_with_other_code():
    truc_agents.train(out="run", shaping=bonus(0.1), steps=1, **RUN)
    with pytest.raises(TrucError, match="another shaping"):
        truc_agents.train(out="run", shaping=bonus(0.2), resume=True, steps=500)
    assert truc_agents.train(out="run", shaping=bonus(0.1), resume=True, steps=500).decisions > 499


@pytest.mark.parametrize("setting", ["opponent", "start_from"])
def test_no_agent_is_imported_that_only_a_run_names(setting, mini_run, truc, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    agent = "truc_agents.load('honest')"
    if setting == "start_from":
        agent = f"truc_agents.load({os.fspath(mini_run.folder)!r})"
    Path("only_named.py").write_text(f"import truc_agents\nagent = {agent}")
    truc_agents.train(out="run", steps=1, **RUN, **{setting: "only_named:agent"})
    del sys.modules["only_named"]
    again = f"--{setting.replace('_', '-')} only_named:agent"
    assert again in truc("compare", "run", "--seeds", 2).err
    if setting == "start_from":  # which is needed only until there is a checkpoint
        shutil.rmtree("run/checkpoints")
    assert again in truc("train", "--resume", "--out", "run").err
    assert "only_named" not in sys.modules
    assert truc("train", "--resume", "--out", "run", *again.split()).status == 0
    del sys.modules["only_named"]


def test_a_run_that_can_delete_nothing_ends_the_same(monkeypatch):
    def refuse(path, missing_ok=False):
        if path.exists():
            raise PermissionError(13, "it is open in another program")

    monkeypatch.setattr(run_folder, "KEPT", 4)
    settings = RUN | {"steps": 2000, "checkpoint_seconds": 0}
    tidy = truc_agents.train(out="tidy", **settings)
    monkeypatch.setattr(Path, "unlink", refuse)
    untidy = truc_agents.train(out="untidy", **settings)
    assert weights(untidy.checkpoint) == weights(tidy.checkpoint)
    assert len(checkpoints_of(untidy.folder)) > len(checkpoints_of(tidy.folder)) == 4


def compare(sources, seeds=1, **settings):
    return truc_agents.compare(sources, seeds, "comparison", threads=1, matches=2, **settings)


@pytest.mark.slow
def test_a_comparison_trains_anew_for_other_code_or_another_opponent(mini_run):
    config = shutil.copy(FIXTURES / "v2/comparison/tiny.toml", ".")

    def run(size, checkpoint):
        shutil.copy(checkpoints_of(mini_run.folder)[checkpoint], "rival.safetensors")
        found = compare(config, shaping=bonus(size), opponent="rival.safetensors", steps=1)
        return found.groups[0].runs[0].folder

    first, *others = run(0.1, 0), run(0.2, 0), run(0.1, -1)
    assert (run(0.1, 0), len({first, *others})) == (first, 3)


def test_only_whole_runs_of_the_same_code_are_one_recipe():
    changes = [
        {},
        {},
        {"shaping": bonus(0.2)},
        {"callback": lambda scalars: False},
        {"steps": 2000},
    ]
    for seed, change in enumerate(changes):
        settings = RUN | {"steps": 600, "shaping": bonus(0.1)} | change
        truc_agents.train(out=f"runs/seed-{seed}", seed=seed, **settings)
    truc_agents.train(out="runs/seed-4", resume=True, steps=600, shaping=bonus(0.1))
    found = recipes.of_runs(sorted(Path("runs").iterdir()))
    assert [list(recipe.runs) for recipe in found] == [[0, 1], [2], [3], [4]]
    assert ["stopped at" in recipe.name for recipe in found] == [False, False, True, True]
    with pytest.raises(TrucError, match="another shaping"):
        compare("runs/seed-0", 2, shaping=bonus(0.2))
    with pytest.raises(TrucError, match="stopped it early"):
        compare(FIXTURES / "v2/comparison/tiny.toml", callback=lambda scalars: False)


def released(name):
    return shutil.copytree(FIXTURES / "v2" / name, Path(name))


def test_a_duel_of_release_2_goes_on_with_its_replies_and_asks_its_policies_again():
    def moves():
        return [json.loads(line)["moves"] for line in files("duel")["hands.jsonl"].splitlines()]

    silent = truc_agents.text_agent(lambda prompt: pytest.fail("it was asked again"), "hand")
    answers, before = released("duel") / "answers-0.jsonl", moves()
    answers.write_text(answers.read_text().replace(": 4,", ": 3,"))  # as another agent's move
    with pytest.raises(TrucError, match="made with seed 0, not 1"):
        duel(silent, 4, episode="hand", seed=1)
    assert [duel(silent, 4, episode="hand").win_rate for _ in range(2)] == [0.75, 0.75]
    assert moves() == before


def test_a_comparison_of_release_2_keeps_its_runs():
    (run,) = released("comparison").glob("runs/*/seed-0")
    before = files(run / "checkpoints")
    old = {"learning_rate": 0.025, "by_stake": False, "sparring": 0, "pull": 0.7}
    old |= {"entropy": 0.06, "final_entropy": 0.015, "barrier": 0.045}
    (group,) = compare("comparison/tiny.toml", **old).groups
    assert (group.runs[0].folder, files(run / "checkpoints")) == (run, before)
    *_, final = csv.DictReader((FIXTURES / "v2/comparison/results.csv").read_text().splitlines())
    assert group.mean == pytest.approx(float(final["exploitability"]), abs=1e-5)


def test_an_unfinished_solution_of_release_2_goes_on():
    folder = released("unfinished-solution")
    before = files(folder)["score-1-1.zlib"]
    solution = truc_agents.solve("mini", target=2, out=folder)
    assert files(folder)["score-1-1.zlib"] == before
    measured = truc_agents.exploit(folder).exploitability
    assert measured == pytest.approx(solution.exploitability, abs=1e-6)
    assert measured <= solution.tolerance
