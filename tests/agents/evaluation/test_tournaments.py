import csv
import io
import shutil

import numpy as np
import pytest
from scipy import optimize, special

import truc_agents
from truc_agents.evaluation import ratings, tournaments
from truc_agents.evaluation.round_robin import Figure, RoundRobin
from truc_agents.policies.checkpoint import checkpoints_of

CIRCLE = np.array([[0.5, 0.8, 0.2], [0.2, 0.5, 0.8], [0.8, 0.2, 0.5]])


def test_ratings_recover_elo_differences():
    elo = np.array([-150, 0, 30, 120.0])
    rates = 1 / (1 + 10 ** ((elo[None] - elo[:, None]) / 400))
    assert ratings.bradley_terry(rates, 10**9) == pytest.approx(elo, abs=1e-3)


def test_winning_or_losing_every_match_gives_finite_ratings_in_order():
    rated = ratings.bradley_terry(np.triu(np.ones((4, 4))) - np.eye(4) / 2, 10**6)
    assert np.isfinite(rated).all()
    assert (np.diff(rated) < 0).all()


def test_copies_game_elo_but_not_the_nash_average():
    padded = CIRCLE[np.ix_([0, 1, 2, 2, 2], [0, 1, 2, 2, 2])]
    weights, averages = ratings.nash_average(padded)
    assert weights == pytest.approx([1 / 3, 1 / 3, 1 / 9, 1 / 9, 1 / 9])
    assert averages == pytest.approx([0.5] * 5)
    assert np.ptp(ratings.bradley_terry(padded, 1000)) > 100


def test_of_several_equilibria_the_nash_average_takes_the_one_of_most_entropy():
    """The first three tie, and the fourth leaves them only the mixtures with 3a <= b + c / 2."""
    leads = np.zeros((4, 4))
    leads[3, :3] = 0.3, -0.1, -0.05
    weights, _ = ratings.nash_average(0.5 + leads - leads.T)
    price = optimize.brentq(lambda x: leads[3, :3] @ np.exp(-x * leads[3, :3]), 0, 100)
    assert weights == pytest.approx([*special.softmax(-price * leads[3, :3]), 0], abs=1e-7)


def test_no_equilibrium_has_more_entropy_than_the_nash_averages(rng):
    for _ in range(100):
        leads = np.triu(rng.choice([-0.2, -0.1, 0, 0, 0, 0, 0.1, 0.3], (6, 6)), 1)
        leads -= leads.T
        weights, averages = ratings.nash_average(0.5 + leads)
        assert averages.max() < 0.5 + 1e-6
        if len(np.unique(leads, axis=0)) == 6:  # entropy is concave, so no slope may lead up
            slopes = -np.log(np.maximum(weights, 1e-300))
            steepest = optimize.linprog(-slopes, leads, np.zeros(6), np.ones((1, 6)), [1])
            assert -steepest.fun < slopes @ weights + 1e-5


def test_a_cycle_is_found_once_and_only_if_each_step_is_a_win():
    assert ratings.cycles(CIRCLE > 0.5) == [(0, 1, 2)]
    assert ratings.cycles(np.triu(CIRCLE > 0.5)) == []


def test_each_cell_is_that_pairs_duel():
    result = truc_agents.tournament(["honest", "maniac", "bluffer"], "mini", 500, 3)
    duel = truc_agents.duel("honest", "bluffer", "mini", 500, 3)
    assert (result.win_rates[0][2], tuple(result.intervals[0][2])) == (duel.win_rate, duel.interval)
    assert result.win_rates[2][0] == 1 - duel.win_rate
    assert all(a < r < b for r, (a, b) in zip(result.ratings, result.rating_intervals, strict=True))


def test_the_matches_that_are_said_to_be_needed_tell_a_pair_apart():
    pair = ["honest", "bluffer"]
    (undecided,) = truc_agents.tournament(pair, "mini", 40).undecided
    assert undecided.matches_needed > 40
    assert not truc_agents.tournament(pair, "mini", 4 * undecided.matches_needed, 1).undecided


def test_a_run_folder_stands_for_its_checkpoints(mini_run):
    result = truc_agents.tournament([mini_run.folder], matches=4)
    assert result.agents == [str(path) for path in checkpoints_of(mini_run.folder)]


@pytest.mark.slow
def test_the_ladder_places_an_agent_among_the_built_in_ones(truc, mini_match):
    words = [mini_match.folder, "--ladder", "--exploitability", "--matches", 400, "--json"]
    result = truc("tournament", *words).json
    assert result["ratings"][result["agents"].index("honest")] == 0 < result["ratings"][0]
    assert result["exploitability"][0] < 0.001 < min(result["exploitability"][1:])


@pytest.mark.parametrize("name", ["<script>alert(1)<", "=1+1", "$x^$ [bold]"])
@pytest.mark.slow
def test_names_stay_text_in_the_terminal_the_page_and_the_csv(truc, mini_run, tmp_path, name):
    shutil.copy(mini_run.checkpoint, tmp_path / name)
    out = truc(
        "tournament", name, "honest", "--matches", 20, "--report", "t.html", "--csv", "t.csv"
    ).out
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    assert name in out
    assert name.replace("<", "&lt;").replace(">", "&gt;") in page
    assert "<script" not in page
    assert page.count("<img") == page.count('src="data:') >= 3
    rows = list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text(encoding="utf-8-sig"))))
    assert rows[1][0] == "'" * name.startswith("=") + name


def test_single_hands_are_ranked_by_points_and_not_by_hands_won(mini_hand):
    result = truc_agents.tournament([mini_hand.folder, "maniac"], matches=4000, episode="hand")
    points = result.points_per_hand[0][1]
    assert result.win_rates[0][1] < 0.5 < 0.5 + points
    assert result.ratings == pytest.approx([points / 2, -points / 2])
    assert result.nash_weights == pytest.approx([1, 0])
    assert result.nash_average == pytest.approx([0, -points])
    assert not result.undecided


def test_copies_of_an_agent_tie_and_share_their_weight():
    result = truc_agents.tournament(["bluffer", "bluffer", "random", "bluffer"], "mini", 200)
    assert result.ratings[0] == result.ratings[1] == result.ratings[3] > result.ratings[2]
    assert result.nash_weights == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3])


@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize("matches", [2, 100])
def test_the_order_of_the_agents_changes_no_figure(episode, matches):
    agents = ["bluffer", "random", "bluffer:0.6", "honest"]
    forward, backward = (
        truc_agents.tournament(order, "mini", matches, episode=episode)
        for order in (agents, agents[::-1])
    )
    for name in ("ratings", "rating_intervals", "nash_weights", "nash_average"):
        np.testing.assert_allclose(getattr(forward, name), getattr(backward, name)[::-1], atol=1e-4)


@pytest.mark.parametrize("matches", [2, 20, 400])
@pytest.mark.parametrize("elo", [[-30, 0, 30], [-900, 400, 500]])
@pytest.mark.slow
def test_rating_intervals_cover_the_truth_also_when_few_or_one_sided(rng, elo, matches):
    rates, covered = 1 / (1 + 10 ** (-np.subtract.outer(elo, elo) / 400)), []
    for seed in range(60):
        leads = (rng.binomial(2, rates, (matches // 2, 3, 3)) - 1) * np.triu(np.ones((3, 3)), 1)
        leads = np.moveaxis(leads - leads.swapaxes(1, 2), 0, -1)
        wins = Figure({}, 0, 1)
        played = RoundRobin(wins, None, wins, leads, np.full(matches // 2, 2.0))
        low, high = tournaments._rate(played, list("abc"), seed, ladder=False)[1].T
        covered.append((low <= elo) & (elo <= high))
    assert np.mean(covered) >= 0.92
    assert matches < 400 or elo[0] < -100 or (high - low < 50).all()
