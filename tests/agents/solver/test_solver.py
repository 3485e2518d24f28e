import csv
import json
import shutil
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

import truc_agents
from support import ROOT, random_views
from truc_agents.policies.strength import strength
from truc_agents.solver.size import estimate
from truc_env import ACCEPT, RAISE, BatchEnv, Game, Rules, TrucError
from truc_env.agents.policy import ask, sample


def test_the_leaders_value_in_mini(mini_hand):
    assert mini_hand.value == pytest.approx(-0.088, abs=5e-4)
    assert estimate(Rules.load("mini"), False).information_sets > mini_hand.information_sets == 7422


@pytest.mark.parametrize("episode", ["hand", "match"])
def test_the_stated_exploitability_is_that_of_the_stored_agent(mini_hand, mini_match, episode):
    solution = mini_hand if episode == "hand" else mini_match
    measured = truc_agents.exploit(solution.folder, episode=episode).exploitability
    assert measured == pytest.approx(solution.exploitability, abs=2e-6)
    assert 0 < measured <= solution.tolerance


@pytest.mark.parametrize(
    "options",
    [
        {"face_down": True, "brink": True},
        {"split_draws": True},
        {"ranks": "23"},
        {"trumps": ["Ao", "2c"], "three_ties": "nobody", "stakes": [1, 2, 3], "reraise": True},
        {"trumps": "turned", "brink": True, "tie_lead": "first"},
        {"trumps": "turned", "brink": True, "face_down": True, "target": 2},
    ],
)
@pytest.mark.slow
def test_what_is_solved_on_a_merged_tree_holds_on_the_whole_one(tmp_path, options):
    rules = Rules.load("mini", **{"stakes": [1, 2], "target": 3} | options)
    stated = truc_agents.solve(rules, out=tmp_path).exploitability
    agent = SimpleNamespace(probabilities=truc_agents.load(tmp_path).probabilities)
    assert truc_agents.exploit(agent, rules).exploitability == pytest.approx(stated, abs=5e-6)
    assert 0 < stated <= 0.0025
    version = json.loads((tmp_path / "solution.json").read_text())["version"]
    assert version == (1 if rules.trumps == "none" else 2)


def test_the_match_table_is_what_the_solution_wins_in_play(mini_match, rng):
    agent, batch = truc_agents.load(mini_match.folder), BatchEnv(40_000, "mini", seed=0)
    step, won = batch.reset(options={"score": [1, 2], "dealer": 1}), np.zeros(len(batch))
    while not won.all():
        step = batch.step(sample(ask(agent, step.views), rng))
        won = np.where(won, won, step.rewards[:, 0])
    assert np.mean(won > 0) == pytest.approx(mini_match.values[1][2], abs=0.007)


def test_a_polarised_last_trick_has_the_closed_form(tmp_path, rng):
    """The last card is led, so the other seat knows who wins and the leader hides nothing."""
    rules = Rules.load("mini", ranks="KA23", stakes=(1, 2))
    agent = truc_agents.load(truc_agents.solve(rules, "hand", out=tmp_path, tolerance=2e-5).folder)
    batch, spots = BatchEnv(50_000, rules, "hand", seed=0), defaultdict(list)
    step = batch.reset()
    for _ in range(40):
        views, chances = step.views, ask(agent, step.views)
        rows = np.flatnonzero((views.trick == 2) & (views.position == 1) & (views.may_raise == 1))
        for moves, wins, raises in zip(
            views[rows].moves, strength(views[rows]), chances[rows, RAISE], strict=True
        ):
            spots[moves.tobytes()].append((wins, raises))
        step = batch.step(sample(chances, rng))
    checked = 0
    for moves, seen in spots.items():
        wins, raises = np.array(seen).T
        if len(seen) > 1000 and 0.25 < wins.mean() < 0.6:
            assert raises[wins == 0].sum() / raises.sum() == pytest.approx(1 / 4, abs=0.03)
            assert accepting(agent, rules, moves) == pytest.approx(2 / 3, abs=0.02)
            checked += 1
    assert checked >= 2


def accepting(agent, rules, moves):
    """The chance that a raise is accepted after these moves, in which seat 0 has a card left."""
    pairs = [pair for pair in np.frombuffer(moves, np.int8).reshape(-1, 2).tolist() if pair[0] >= 0]
    deck, hands = [rules.card_name(card) for card in range(rules.deck)], [[], []]
    for seat, action in pairs:
        hands[seat].append(next(card for card in deck if card[0] == rules.ranks[action - 3]))
        deck.remove(hands[seat][-1])
    game = Game(rules, dealer=1 - pairs[0][0], hands=[[*hands[0], deck[0]], hands[1]])
    for action in [*(action for _, action in pairs), RAISE]:
        game.play(action)
    return ask(agent, game.view())[0, ACCEPT]


def test_a_solution_is_sensible_also_where_equilibrium_play_never_goes(mini_hand):
    agent, sure = truc_agents.load(mini_hand.folder), 0
    for views in random_views("mini", tables=2000):
        raised = views[(views.asked == 1) & (strength(views) == 1)]
        assert (ask(agent, raised)[:, ACCEPT] > 0.95).all()
        sure += len(raised)
    assert sure > 1000


def test_a_solution_loads_only_the_scores_that_play_reaches(mini_match, tmp_path):
    folder = shutil.copytree(mini_match.folder, tmp_path / "s")
    (folder / "score-3-3.zlib").write_bytes(b"cut")
    assert truc_agents.duel(folder, "honest", matches=10, episode="hand").hands == 10
    with pytest.raises(TrucError, match=r"score-3-3\.zlib is cut off"):
        truc_agents.duel(folder, "honest", matches=1000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "Upgrade truc-rl"),
        ({"finished": False}, "unfinished"),
        ({"strategies": 3}, "does not describe a solution"),
        (
            {"strategies": [{"score": [0, 0], "nodes": 10**12, "bytes": 1}]},
            "nodes: .* less than",
        ),
        ({"strategies": [{"score": [0, 0], "nodes": 5, "bytes": 1}]}, "cut off or damaged"),
        ({"rules": {"base": "catalan"}}, "do not fit its rules"),
    ],
)
def test_a_false_manifest_is_refused(mini_hand, tmp_path, change, message):
    manifest = shutil.copytree(mini_hand.folder, tmp_path / "s") / "solution.json"
    fields = json.loads(manifest.read_text()) | change
    del fields["crc32"]  # as the first release wrote it
    manifest.write_text(json.dumps(fields))
    with pytest.raises(TrucError, match=message):
        truc_agents.duel(manifest.parent, "honest", matches=100)


def test_the_shipped_table_rises_with_the_leaders_score_and_falls_with_the_dealers():
    with (ROOT / "agents/truc_agents/solver/catalan-chances.csv").open() as file:
        table = np.array([row[1:] for row in list(csv.reader(file))[1:]], float)
    assert table.shape == (12, 12)
    assert (np.diff(table, axis=0) > 0).all()
    assert (np.diff(table, axis=1) < 0).all()
