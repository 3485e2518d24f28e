"""What a report says follows from its data, and it is written whole or not at all."""

import csv
import io
import os
import sys

import pytest

import truc_agents
from truc_agents.analysis.bluffs import decisions
from truc_agents.cli import main
from truc_agents.reports import bluff_tables, pages, plots, tournament_tables
from truc_env import Rules, TrucError
from truc_env.engine import match


def test_a_report_of_single_hands_is_in_points_throughout(monkeypatch):
    result = truc_agents.tournament(["honest", "maniac"], "mini", 400, episode="hand")
    points = result.points_per_hand[0][1]
    assert f"{points:+.3f} ±" in tournament_tables.pairs(result)[1][0][2]
    assert f"{points:+.2f}" in [text.get_text() for text in plots.heat_map(result).axes[0].texts]
    assert "points a hand" in plots.ratings(result).axes[0].get_xlabel()
    assert float(next(csv.DictReader(io.StringIO(result.csv())))["points vs maniac"]) == points

    episodes, played = [], decisions.played
    monkeypatch.setattr(decisions, "played", lambda *a: episodes.append(a[1]) or played(*a))
    page = pages.tournament_page(result)
    assert (episodes, "Elo scale" in page, "win rate" in page) == ([match.ONE_HAND], False, False)


def test_a_few_matches_claim_no_order():
    result = truc_agents.tournament(["honest", "maniac", "random"], "mini", 2)
    lines = tournament_tables.findings(result)
    assert len(result.undecided) == 3
    assert all("too few matches" in line or "exactly level" in line for line in lines[1:])
    assert all(pair.matches_needed is None or pair.matches_needed >= 8 for pair in result.undecided)


def test_a_solution_is_shown_as_the_equilibrium_only_of_its_own_episode(mini_hand):
    hands = truc_agents.bluffs("honest", matches=2, episode="hand", solution=mini_hand.folder)
    assert bluff_tables.measures(hands)[0][-1] == "equilibrium"
    assert plots.by_strength(hands).axes[0].lines[-1].get_label() == "equilibrium"
    with pytest.raises(TrucError, match="takes an equilibrium of matches"):
        truc_agents.bluffs("honest", matches=2, solution=mini_hand.folder)


def test_a_game_without_raises_has_a_report():
    rules = Rules.load("mini", ranks="567A23", suits="o", stakes=[1])
    result = truc_agents.bluffs("honest", rules, 2)
    assert "no chance to raise" in pages.bluffs_page(result)
    with pytest.raises(TrucError, match="no history"):
        plots.history(result)


class Untouched:
    def probabilities(self, views):
        pytest.fail("the work began")


@pytest.mark.parametrize("flag", ["--report x/t.html", "--csv x/t.csv"])
def test_a_file_that_cannot_be_written_is_refused_before_the_work(truc, tmp_path, flag):
    (tmp_path / "x").write_text("a file, and no folder")
    result = truc("tournament", f"{__name__}:Untouched", "honest", *flag.split())
    assert (result.status, result.err.count("\n"), "cannot write" in result.err) == (2, 1, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no such device")  # noqa: PTH110
def test_results_that_meet_a_full_disk_get_one_line(monkeypatch, capsys):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdout", full)
        assert main(["eval", "honest", "random", "--matches", "2"]) == 2
    assert capsys.readouterr().err == "truc eval: No space left on device.\n"


def test_a_console_that_lacks_a_letter_still_gets_the_table(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["tournament", "honest", "random", "--matches", "2"]) == 0
    assert b"Nash average" in sys.stdout.buffer.getvalue()
