import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

import truc_agents
from support import random_views, wait_for
from truc_agents.policies import equilibrium
from truc_agents.solver import solving
from truc_agents.solver.solving import TOLERANCE
from truc_env import Game, Rules, TrucError
from truc_env.agents.policy import ask
from truc_env.single import SeatEnv

MINI = Rules.load("mini")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUC_CACHE", str(tmp_path))
    return tmp_path / "equilibria" / "mini"


def answers(episode="match"):
    *_, views = random_views(MINI)
    return ask(truc_agents.load("Equilibrium ", MINI, episode=episode), views)


@pytest.mark.parametrize("episode", ["match", "hand"])
def test_it_solves_the_episode_that_it_is_to_play_once(cache, episode, caplog):
    found = truc_agents.exploit("equilibrium", MINI, episode).exploitability
    assert 0 <= found <= TOLERANCE[episode]
    assert [path.name for path in cache.iterdir()] == [episode]
    truc_agents.duel("equilibrium", "honest", MINI, 20, episode=episode)
    assert [record.message.split(",")[0] for record in caplog.records] == [
        f"solving the {episode} of mini"
    ]


def test_an_environment_gives_it_its_episode_and_a_copy_plays_alike(cache):
    env = SeatEnv(rules="mini", episode="hand", opponent="equilibrium")
    agent = pickle.loads(pickle.dumps(env.opponent))
    assert np.array_equal(ask(agent, list(random_views(MINI))[-1]), answers("hand"))


def test_with_shipped_chances_a_score_is_solved_alone(cache, mini_match, monkeypatch):
    chances = truc_agents.load(mini_match.folder).chances()
    for module in (equilibrium, solving):
        monkeypatch.setattr(module, "shipped_chances", lambda rules: chances.copy())
    ask(truc_agents.load("equilibrium", MINI), Game(MINI, score=(1, 2), dealer=1).view())
    assert {path.name for path in cache.glob("*/score-*")} == {"score-1-2.zlib"}
    assert truc_agents.exploit("equilibrium", MINI).exploitability <= TOLERANCE["match"]


def test_a_score_is_worth_what_it_is_in_the_whole_match(truc, mini_match):
    found = truc("solve", "--rules", "mini", "--score", "1-2", "--out", "s", "--json").json
    assert found["value"] == pytest.approx(mini_match.values[1][2], abs=TOLERANCE["match"])
    measured = truc_agents.exploit("s", score=(1, 2)).exploitability
    assert measured == pytest.approx(found["exploitability"], abs=1e-5)
    assert "was made with score" in truc("solve", "--rules", "mini", "--out", "s").err


@pytest.mark.parametrize("name", ["solution.json", "tree-0.zlib", "score-1-0.zlib"])
@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"{"), lambda path: path.unlink()])
@pytest.mark.slow
def test_a_damaged_cache_is_made_again(cache, name, harm):
    before = answers()
    harm(cache / "match" / name)
    assert np.array_equal(answers(), before)


def test_what_an_earlier_solver_left_in_the_cache_is_solved_again(cache, monkeypatch):
    expected = answers("hand")
    shutil.rmtree(cache)
    with monkeypatch.context() as earlier:
        earlier.setattr(solving, "METHOD", None)
        truc_agents.solve(MINI, "hand", out=cache / "hand", tolerance=1e-4)
    assert np.array_equal(answers("hand"), expected)


def test_a_solve_whose_iterations_run_out_is_not_the_equilibrium(cache, monkeypatch):
    monkeypatch.setattr(solving, "MAX_ITERATIONS", 1)
    with pytest.raises(TrucError, match="iterations ran out"):
        answers("hand")


@pytest.mark.slow
def test_a_killed_solve_goes_on_and_two_processes_share_the_work(cache):
    command = [sys.executable, "-c", "from truc_agents.cli import main; raise SystemExit(main())"]
    (cache.parent.parent / "r.toml").write_text('base = "mini"\ntarget = 12')
    command += f"eval equilibrium honest --matches 50 --rules {cache.parent.parent}/r.toml".split()
    killed = subprocess.Popen(command)
    wait_for(lambda: any(cache.parent.glob("*/match/score-9-9.zlib")), killed)
    killed.kill()
    killed.wait()
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (process.communicate()[0] for process in both)
    assert ([process.returncode for process in both], first) == ([0, 0], second)


def test_a_game_out_of_reach_is_refused_at_once_and_a_folder_of_that_name_comes_first(
    truc, mini_hand, tmp_path
):
    with pytest.raises(TrucError, match="takes teams only"):
        truc_agents.load("equilibrium", "le-truc")
    (tmp_path / "equilibrium").symlink_to(mini_hand.folder)
    assert truc_agents.load("equilibrium").rules == MINI
