import json

import pytest

import truc_agents
from truc_agents.analysis.record_file import RecordFile
from truc_env import Game, TrucError, records


def play(path, episode, seeds, **setup):
    for seed in seeds:
        game = Game("mini", episode, seed, record=path, **setup)
        while not game.over:
            game.play(game.legal_moves()[-1])
    return path


def without_episodes(path):
    """As releases up to 0.2.0 wrote it."""
    kept = (json.loads(line) | {"episode": None} for line in path.read_text().splitlines())
    lines = (json.dumps({k: v for k, v in each.items() if v is not None}) for each in kept)
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("episode", ["match", "hand"])
def test_records_keep_their_episode_and_every_reader_takes_it(tmp_path, episode):
    path = play(tmp_path / "h", episode, range(3))
    assert {game.hand.episode for each in records.replay(path) for game in each.games()} == {
        episode
    }
    assert truc_agents.review(path).episode == truc_agents.bluffs(path).episode == episode
    with pytest.raises(TrucError, match="only of mini in"):
        truc_agents.review(path, episode={"match": "hand", "hand": "match"}[episode])
    assert truc_agents.review(without_episodes(path)).episode == episode


@pytest.mark.parametrize("episode", ["match", "hand"])
def test_a_duel_writes_its_episode(tmp_path, episode):
    truc_agents.duel("honest", "random", "mini", 2, episode=episode, record=tmp_path / "h")
    assert {line.record["episode"] for line in RecordFile(tmp_path / "h")} == {episode}


def test_of_matches_and_single_hands_in_one_file_one_kind_must_be_picked(tmp_path):
    path = play(play(tmp_path / "h", "match", range(2)), "hand", range(5))
    for read in truc_agents.review, truc_agents.bluffs:
        with pytest.raises(TrucError, match="Pick one with --episode"):
            read(path)
        assert read(path, episode="hand").hands == 5


@pytest.mark.parametrize(("matches", "score"), [(0, (1, 2)), (2, (0, 0))])
def test_old_single_hands_are_never_taken_for_matches(tmp_path, matches, score):
    path = play(play(tmp_path / "h", "match", range(matches)), "hand", range(3), score=score)
    with pytest.raises(TrucError, match="name it with --episode"):
        truc_agents.review(without_episodes(path))
    assert truc_agents.bluffs(path).episode is None
    assert truc_agents.review(path, episode="hand").episode == "hand"


@pytest.mark.parametrize("episode", ["match", "hand"])
def test_hands_of_one_match_or_with_the_same_cards_are_one_group(tmp_path, episode):
    path = play(tmp_path / "h", episode, [0, 1, 2, 0, 1])
    assert len({line.group for line in RecordFile(path)}) == 3
    assert (
        truc_agents.review(path).groups == truc_agents.bluffs(path).decisions.group.nunique() == 3
    )


def test_a_copy_of_a_file_adds_no_certainty(tmp_path):
    once = truc_agents.review(path := play(tmp_path / "h", "match", range(6)))
    path.write_text(path.read_text() * 3)
    assert truc_agents.review(path).interval == pytest.approx(once.interval)
