"""Cross-play, robust figures over seeds, and results as tables and in notebooks."""

from pathlib import Path

import numpy as np
import pytest

import truc_agents
from truc_agents.evaluation.comparing.results import interquartile_mean, probability_of_improvement


def test_crossplay_is_a_duel_for_each_pair_of_partners(truc):
    words = "crossplay", "honest", "random", "--rules", "mini-teams", "--matches", 400
    found = truc(*words, "--json", "--report", "r.html").json
    won = truc_agents.duel("honest", "honest", "mini-teams", 400, partner="random")
    (both, mixed), (mirrored, neither) = found["matrix"]
    assert (found["names"], found["intervals"][0][1]) == (["honest", "random"], [*won.interval])
    assert both > mixed == mirrored == won.win_rate > neither
    assert "<img" in Path("r.html").read_text()
    assert "is for teams" in truc("crossplay", "honest", "random").err


def test_the_interquartile_mean_and_the_probability_of_improvement():
    assert interquartile_mean([1, 2, 3, 4]) is None
    found = interquartile_mean([0, 1, 2, 3, 4, 5, 6, 1000])
    assert found.interval[0] < found.mean == 3.5 < found.interval[1]
    assert probability_of_improvement([1, 2, 3, 4, 5], [3, 4, 5, 6, 7]).mean == pytest.approx(
        20.5 / 25
    )
    sure = probability_of_improvement([1, 2, 3, 4, 5], [6, 7, 8, 9, 10])
    assert sure.interval[0] < 0.5 < sure.mean == 1


@pytest.mark.slow
def test_every_result_is_a_frame_and_draws_itself_with_names_as_text(mini_run, mini_hand, tmp_path):
    class Named(type(truc_agents.load("random"))):
        pass

    Named.__name__, hands = "<i>", tmp_path / "h"
    duel = truc_agents.duel("honest", "random", "mini", 20, episode="hand", record=hands)
    results = {
        "win_rate": duel,
        "decisions": mini_run,
        "value": mini_hand,
        "exploitability": truc_agents.exploit("honest", "mini", "hand"),
        "loss_per_hand": truc_agents.review(hands),
        "probability": truc_agents.ask("honest", "mini", hand="A,2,3", episode="hand"),
        "measure": truc_agents.bluffs("bluffer", "mini", 20),
        "rating": truc_agents.tournament([Named(), "honest"], "mini", 20),
        "partner": truc_agents.crossplay([Named(), "honest"], "mini-teams", 20),
        "kind": truc_agents.quiz(Named(), 20),
    }
    for column, result in results.items():
        assert result.to_pandas()[column].notna().all()
        assert "<table" in (page := result._repr_html_()) and "<i>" not in page
    assert np.array_equal(duel.to_pandas()[["low", "high"]], [duel.interval])
