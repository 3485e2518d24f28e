"""Intervals where an agent's play at one table depends on what it met at another."""

import numpy as np
import pytest
from scipy import stats

import truc_agents
from truc_agents.analysis.intervals import COHORTS, Ratio
from truc_env import TrucError


class Moody:
    """Its very first cards decide whether it plays as `honest` everywhere, or gives up."""

    def __init__(self):
        self.honest, self.plays = truc_agents.load("honest"), None

    def decide(self, views, tables, seat):
        if self.plays is None:
            self.plays = views.hand[0].sum() % 2 == 0
        if self.plays:
            return self.honest.probabilities(views)
        return np.eye(views.mask.shape[1])[0 * tables]

    def hand_ended(self, views, tables, seat, points):
        pass

    match_ended = hand_ended


def covered(results):
    """The share of the intervals that hold the mean of all the values."""
    values, intervals = map(np.array, zip(*results, strict=True))
    return np.mean((intervals[:, 0] <= values.mean()) & (values.mean() <= intervals[:, 1]))


@pytest.mark.slow
def test_the_intervals_cover_an_agent_that_links_its_tables():
    duels, ratings, raises = [], [], []
    for seed in range(6):
        game = {"rules": "mini", "matches": 2000, "seed": seed, "episode": "hand"}
        duel = truc_agents.duel(Moody(), "caller", **game)
        played = truc_agents.tournament([Moody(), "caller"], **game)
        assert played.points_intervals[0][1] == pytest.approx(duel.points_interval)
        duels.append((duel.points_per_hand, duel.points_interval))
        ratings.append((played.ratings[0], played.rating_intervals[0]))
        rate = truc_agents.bluffs(Moody(), opponent="caller", **game).measures["raise_rate"]
        raises.append((rate.value, rate.interval))
    assert min(map(covered, (duels, ratings, raises))) >= 0.8


def test_the_records_of_such_an_agent_give_no_more_certainty_than_its_play(tmp_path):
    game, path = {"rules": "mini", "matches": 1000, "episode": "hand"}, tmp_path / "hands"
    duel = truc_agents.duel(Moody(), "caller", record=path, **game)
    reviewed = truc_agents.review(path, side="a").result
    assert reviewed.interval == pytest.approx(duel.points_interval, abs=0.02)
    assert truc_agents.bluffs(path).decisions.group.nunique() == COHORTS

    path.write_text(path.read_text().replace('"cohort":3,', '"cohort":-3,'))
    with pytest.raises(TrucError, match=r"line \d+: cohort"):
        truc_agents.review(path)


def test_cohorts_are_enough_to_measure_what_a_raise_gives_away():
    class Linked(Moody):
        def decide(self, views, tables, seat):
            return self.honest.probabilities(views)

    linked, plain = (
        truc_agents.bluffs(agent, "mini", opponent="caller", matches=400).measures["raise_bits"]
        for agent in (Linked(), "honest")
    )
    assert linked.value == pytest.approx(plain.value, abs=0.05)


def test_cohorts_that_differ_give_students_interval(rng):
    means, cohorts = rng.uniform(0.3, 0.7, COHORTS), np.arange(COHORTS).repeat(10_000)
    found = Ratio().add(means[cohorts], np.ones(len(cohorts)), cohorts).interval()
    expected = stats.t.interval(0.95, COHORTS - 1, means.mean(), stats.sem(means))
    assert found == pytest.approx(expected, abs=1e-4)
