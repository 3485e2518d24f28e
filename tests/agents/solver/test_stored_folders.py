"""A solution folder is whole or says that it is not, and says what it was solved for."""

import shutil

import numpy as np
import pytest

import truc_agents
from truc_agents.policies import tabular
from truc_agents.solver import folder, solving, stored
from truc_env import TrucError


def flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return changed


def test_no_flipped_bit_changes_what_a_manifest_says(mini_hand, tmp_path):
    text, whole = (
        (mini_hand.folder / stored.MANIFEST).read_bytes(),
        stored.read_manifest(mini_hand.folder),
    )
    refused = 0
    for bit in range(0, 8 * len(text), 9):
        (tmp_path / stored.MANIFEST).write_bytes(flipped(text, bit))
        try:
            assert stored.read_manifest(tmp_path) == whole
        except TrucError:
            refused += 1
    assert refused > 0.8 * len(text)


class Saved:
    STATE = ("regrets", "sums", "iterations")

    def __init__(self, fill):
        self.regrets, self.sums, self.iterations = np.full(4000, fill, "f4"), np.full(9, fill), fill


def test_damaged_iterations_are_never_gone_on_from(tmp_path, caplog):
    path = tmp_path / folder.UNFINISHED
    folder.save_iterations(path, {(0, 0): Saved(7)}, np.full(3, 7.0))
    data = path.read_bytes()
    for bit in [*range(0, 8 * 150, 7), *range(8 * (len(data) - 300), 8 * len(data), 7)]:
        path.write_bytes(flipped(data, bit))
        solver, best = Saved(0), np.zeros(3)
        folder.restore_iterations(path, {(0, 0): solver}, best)
        assert {*solver.regrets.tolist(), *solver.sums, solver.iterations, *best} in ({0}, {7})
    assert "is damaged" in caplog.text


JOBS = [
    lambda out: solving.solve("mini", "hand", out=out),
    lambda out: truc_agents.exploit("honest", "mini", "hand", out=out),
]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("name", ["thesis.partial", "solution.json"])
def test_nothing_is_left_in_a_folder_that_is_not_ours(tmp_path, job, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(TrucError, match=r"holds other files|does not describe a solution"):
        job(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "{}"}


def test_an_interrupted_response_starts_again_and_keeps_nothing_of_another_agents(tmp_path):
    def interrupt(done, text):
        if done > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        truc_agents.exploit("maniac", "mini", out=tmp_path / "a", progress=interrupt)
    with pytest.raises(TrucError, match="unfinished"):
        truc_agents.load(tmp_path / "a")
    folders = (
        truc_agents.exploit("honest", "mini", score=(2, 2), out=tmp_path / name).folder
        for name in "ab"
    )
    again, fresh = ({p.name: p.read_bytes() for p in folder.iterdir()} for folder in folders)
    assert again == fresh
    with pytest.raises(TrucError, match="already holds a best response"):
        truc_agents.exploit("maniac", "mini", out=tmp_path / "a")


USES = [
    lambda agent, episode: truc_agents.duel(agent, "honest", None, 50, episode=episode),
    lambda agent, episode: truc_agents.tournament([agent, "honest"], None, 50, episode=episode),
    lambda agent, episode: truc_agents.bluffs(agent, None, 2, episode=episode),
    lambda agent, episode: truc_agents.exploit(agent, episode=episode),
]


@pytest.mark.parametrize("use", USES)
def test_a_solution_of_the_other_episode_says_so_once(mini_hand, mini_match, caplog, use):
    use(mini_hand.folder, "hand")
    use(mini_match.folder, "match")
    assert not caplog.messages
    use(mini_hand.folder, "match")
    use(mini_match.folder, "hand")
    assert ["is no equilibrium" in message for message in caplog.messages] == [True, True]


@pytest.mark.parametrize("use", USES[:3])
def test_a_result_keeps_the_note_that_a_solution_only_stood_in(mini_hand, use):
    assert use(mini_hand.folder, "hand").stand_ins == []
    (note,) = use(mini_hand.folder, "match").stand_ins
    assert "is no equilibrium" in note


@pytest.mark.parametrize("use", USES)
def test_no_other_score_stands_in_for_one_that_was_never_solved(tmp_path, use):
    truc_agents.exploit("honest", "mini", score=(3, 3), out=tmp_path / "response")
    truc_agents.solve("mini", score=(3, 3), out=tmp_path / "solution")
    for name in "response", "solution":
        with pytest.raises(TrucError, match="was not solved at the score"):
            use(tmp_path / name, "match")


def test_a_solution_of_one_score_judges_there_as_the_whole_one_does(tmp_path, mini_match):
    part = truc_agents.solve("mini", score=(2, 2), out=tmp_path, tolerance=5e-4).folder
    ours, whole = (
        truc_agents.ask(judge=judge, hand="3,2,A", score=(2, 2))
        for judge in (part, mini_match.folder)
    )
    assert ours.exact
    assert ours.moves[0].value == pytest.approx(whole.moves[0].value, abs=0.005)
    with pytest.raises(TrucError, match="not solved at the score 0-0"):
        truc_agents.ask(judge=part, hand="3,2,A")


def test_a_loose_solution_judges_as_any_agent_does_and_is_no_equilibrium(tmp_path):
    loose = truc_agents.solve("mini", "hand", out=tmp_path, tolerance=0.5).folder
    assert not truc_agents.ask(judge=loose, hand="3,2,A", episode="hand").exact
    duel = truc_agents.duel("honest", loose, matches=4, episode="hand", low_variance=True)
    assert duel.luck_removed == "rollouts"
    with pytest.raises(TrucError, match="takes an equilibrium of single hands"):
        truc_agents.bluffs("honest", episode="hand", solution=loose)


def test_solutions_that_outgrow_memory_are_read_again_as_needed(mini_match, tmp_path, monkeypatch):
    pair = [truc_agents.load(shutil.copytree(mini_match.folder, tmp_path / n)) for n in "ab"]
    roomy = truc_agents.duel(mini_match.folder, "honest", matches=100)
    monkeypatch.setattr(tabular, "memory", lambda: 1)
    assert [truc_agents.duel(agent, "honest", matches=100) for agent in pair] == [roomy, roomy]
    assert [len(agent._strategies) for agent in pair] == [0, 1]
