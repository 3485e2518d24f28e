import io
import itertools
import json
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import truc_agents
from support import Quirky, shuffled_for
from truc_agents.analysis import judges, reviewing
from truc_agents.analysis.aivat import deal_luck
from truc_agents.analysis.judges import judging
from truc_env import Game, Rules, TrucError, records
from truc_env.agents.lineup import play_out
from truc_env.agents.policy import ask
from truc_env.engine.match import ONE_HAND
from truc_env.system.files import append_json
from truc_env.tables.tables import Tables, table_seeds


def duel_into(path, agent, matches, episode="hand", against="equilibrium", rules="mini"):
    return truc_agents.duel(agent, against, rules, matches, episode=episode, record=path)


@pytest.mark.parametrize("episode", ["hand", "match"])
@pytest.mark.slow
def test_the_loss_is_what_the_agent_really_loses_to_the_equilibrium(tmp_path, episode):
    count = {"hand": 1000, "match": 300}[episode]
    played = duel_into(tmp_path / "h", "bluffer", count, episode)
    ours, theirs = (truc_agents.review(tmp_path / "h", side=s) for s in "ab")
    truth = truc_agents.duel("bluffer", "equilibrium", "mini", 30_000, 1, episode=episode)
    lost = (
        -truth.points_per_hand if episode == "hand" else (0.5 - truth.win_rate) * count / ours.hands
    )
    assert abs(ours.loss_per_hand - lost) < np.ptp(ours.interval) < lost
    assert (ours.exact, ours.hands, theirs.mistakes) == (True, played.hands, [])
    assert theirs.loss_per_hand < lost / 10
    assert ours.result.value == pytest.approx(ours.skill.value + ours.luck.value)
    if episode == "hand":
        assert ours.result.value == pytest.approx(played.points_per_hand)


def test_every_move_is_priced_so_the_loss_is_the_gap_to_the_best_one(tmp_path):
    """Also where the equilibrium makes the move often, if it is not quite the best."""
    duel_into(tmp_path / "h", "bluffer", 60)
    judge, found = truc_agents.load("equilibrium", "mini", episode="hand"), []
    truc_agents.review(tmp_path / "h", each=found.append)
    gaps = []
    with judging(judge, judge.rules, "hand", 0, 0) as judged:
        for each in found:
            game = next(itertools.islice(records.steps(each.record), each.move, None))
            values, usual = (
                judged.values(game.view())[0].values[0],
                ask(judge, game.view())[0] >= 0.1,
            )
            bar = values[usual].min() if each.off_path else np.nanmax(values)
            gaps.append(max(bar - values[game.move_actions()[each.played]], 0))
    assert {each.off_path for each in found} == {True, False}
    assert [each.loss for each in found] == pytest.approx(gaps, abs=1e-7)


@pytest.mark.parametrize("episode", ["hand", "match"])
@pytest.mark.parametrize("players", [2, 4])
def test_luck_is_the_deals_and_averages_to_nothing_however_the_hands_are_played(players, episode):
    rules, count = Rules.load("mini", players=players), 1500
    tables, honest = Tables(rules, table_seeds(count, 0), ONE_HAND), truc_agents.load("honest")
    tables.set_up(tables.all, {"score": (0, rules.target - 1), "dealer": 0})
    play_out([honest, Quirky()] * (players // 2), tables, np.random.default_rng(0))
    with judging(honest, rules, episode, 0, 8) as judge:
        luck, other = (deal_luck(judge, tables.state, np.full(count, side)) for side in (0, 1))
        result = judge.paid(tables.state, np.zeros(count, int))
        result -= judge.standing(tables.state, np.zeros(count, int))
    assert abs(luck.mean()) < 3 * luck.std() / count**0.5 < result.mean() / 2
    assert np.corrcoef(luck, result)[0, 1] > 0.15
    assert luck == pytest.approx(-other)


def test_what_a_best_response_wins_is_play(tmp_path):
    response = truc_agents.exploit("honest", "mini", "hand", out=tmp_path / "response")
    duel_into(tmp_path / "h", response.folder, 600, against="honest")
    found = truc_agents.review(tmp_path / "h", side="a")
    assert found.luck.value == pytest.approx(0, abs=1e-6)  # the deals are duplicates
    assert found.skill.interval[0] < response.exploitability < found.skill.interval[1]


def test_a_seat_is_charged_with_its_own_moves_only(tmp_path):
    path, rules = tmp_path / "h", Rules.load("mini", players=4)
    truc_agents.duel("honest", "honest", rules, 6, episode="hand", partner="random", record=path)
    team, decisions = truc_agents.review(path, judge="honest", side="a"), []
    assert list(team.seats) == [0, 2]
    assert {each.seat & 2 for each in team.mistakes} == {2}
    assert sum(seat.value for seat in team.seats.values()) == pytest.approx(team.loss_per_hand)
    alone = truc_agents.review(path, judge="honest", seat=2, each=decisions.append)
    assert {each.seat for each in decisions} == {2}
    assert alone.loss_per_hand == pytest.approx(sum(each.loss for each in decisions) / 6)
    with pytest.raises(TrucError, match="only one of the two"):
        truc_agents.review(path, judge="honest", side=0, seat=0)


@pytest.mark.slow
def test_the_same_hands_give_the_same_review_in_any_order_and_company(tmp_path, rng):
    duel_into(tmp_path / "h", "random", 4, "match", "honest", Rules.load("mini", players=4))
    lines = (tmp_path / "h").read_text().splitlines(keepends=True)
    (tmp_path / "shuffled").write_text("".join(rng.permutation(lines)))
    (tmp_path / "last").write_text(lines[-1])
    seen, alone = [], []
    first, second, _ = (
        truc_agents.review(tmp_path / name, side="a", episode="match", each=kept.append)
        for name, kept in (("h", seen), ("shuffled", []), ("last", alone))
    )
    figures = [
        (*r.interval, *r.luck.interval, *r.skill.interval, r.groups) for r in (first, second)
    ]
    assert figures[0] == pytest.approx(figures[1])
    assert [m.description for m in first.mistakes] == [m.description for m in second.mistakes]
    assert [each.loss for each in seen[-len(alone) :]] == [each.loss for each in alone]


def test_the_judges_likeliest_move_is_never_a_mistake_though_it_has_its_price(tmp_path):
    duel_into(tmp_path / "h", "caller", 20, against="caller")
    judge, found = truc_agents.load("caller", "mini"), []
    truc_agents.review(tmp_path / "h", judge=judge, each=found.append)
    for each in found:
        game = next(itertools.islice(records.steps(each.record), each.move, None))
        assert ask(judge, game.view()).argmax() == game.move_actions()[each.played]
    assert max(each.loss for each in found) > 0.1
    assert {each.kind for each in found} == {None}


def test_the_two_sides_chances_make_one(monkeypatch):
    monkeypatch.setattr(judges, "_TABLE_HANDS", 2000)
    rules = Rules.load("argentine", players=2, target=6)
    tables, honest = Tables(rules, table_seeds(500, 0), ONE_HAND), truc_agents.load("honest")
    tables.state["score"] = np.random.default_rng(0).integers(6, size=(500, 2))
    tables.redeal(tables.all)
    play_out([Quirky()] * 2, tables, np.random.default_rng(0))
    with judging(honest, rules, "match", 0, 8) as judge:
        for chance in judge.standing, judge.paid:
            both = sum(chance(tables.state, np.full(500, side)) for side in (0, 1))
            assert both == pytest.approx(1)


def one_hand(path, hands, moves, rules="mini", **setup):
    game = Game(rules, "hand", dealer=1, hands=[h.split() for h in hands], record=path, **setup)
    for move in moves.split():
        game.play(move)
    return path


@pytest.mark.parametrize(
    ("hands", "moves", "side", "kind", "better"),
    [
        (["2o 2c Ab", "3o 3c 3b"], "raise fold", 1, "a bad fold", "accept"),
        (["3o 3c 2b", "Ao Ac Ab"], "3o Ao raise accept 3c Ac", 1, "a bad call", "fold"),
        (["Ao 3c 3b", "3o 3e 2c"], "3c 3o 3b 2c", 1, "the wrong card", "3e"),
    ],
)
def test_a_mistake_has_its_kind(tmp_path, hands, moves, side, kind, better):
    found = truc_agents.review(one_hand(tmp_path / "h", hands, moves), side=side, episode="hand")
    worst = found.mistakes[0]
    assert (worst.kind, worst.better, found.kinds[kind][0]) == (kind, better, 1)
    assert f"{kind}: {better} was worth" in worst.description


@pytest.mark.parametrize(
    ("cards", "answer", "kind"),
    [
        ("7e 6e 4b", "fold fold", "a wrongly refused envit"),
        ("Re Cc Sb", "accept", "a wrongly accepted envit"),
    ],
)
def test_an_answer_to_the_envit_is_no_fold_or_call(tmp_path, cards, answer, kind):
    moves = f"falta-envit {answer}"
    path = one_hand(tmp_path / "h", ["5o 4o 4c", cards], moves, "argentine", players=2)
    assert [each.kind for each in truc_agents.review(path, seat=1, judge="honest").mistakes] == [
        kind
    ]


def test_those_who_always_or_never_raise_make_the_mistakes_that_they_should(tmp_path):
    for name in ("maniac", "caller"):
        duel_into(tmp_path / name, name, 400)
    wild, tame = (
        truc_agents.review(tmp_path / name, side="a", episode="hand").kinds
        for name in ("maniac", "caller")
    )
    assert wild["a bad bluff"][0] > 0 == tame["a bad bluff"][0] == tame["a bad raise"][0]
    assert tame["a missed raise"][0] > 0 == wild["a missed raise"][0] == wild["a bad fold"][0]


@pytest.mark.parametrize(("rules", "against"), [("mini", "equilibrium"), ("le-truc", "honest")])
@pytest.mark.slow
def test_a_decision_is_judged_only_on_what_its_seat_knew(tmp_path, rules, against, rng):
    duel_into(tmp_path / "h", "random", 8, against=against, rules=rules)
    changed = 0
    for _, text in records.lines(tmp_path / "h"):
        *_, game = records.steps(record := json.loads(text))
        hands = shuffled_for(0, game.hand, rng)[0]["hands"]
        append_json(tmp_path / "swapped", [record | {"hands": hands}])
        changed += hands != record["hands"]
    seen, again = [], []
    for name, kept in (("h", seen), ("swapped", again)):
        truc_agents.review(tmp_path / name, side=0, episode="hand", each=kept.append)
    pairs = [(a, b) for a, b in zip(seen, again, strict=True) if a.seat == 0]
    assert changed and pairs
    for a, b in pairs:
        slack = 0 if a.interval is None else 2 * (np.ptp(a.interval) + np.ptp(b.interval))
        assert abs(a.loss - b.loss) <= slack + 1e-9


@pytest.mark.slow
def test_memory_stays_flat_and_the_size_of_a_chunk_changes_nothing(tmp_path, monkeypatch):
    duel_into(tmp_path / "h", "honest", 100)
    whole, peaks = truc_agents.review(tmp_path / "h", episode="hand"), []
    monkeypatch.setitem(reviewing._CHUNK, True, 30)
    (tmp_path / "long").write_text((tmp_path / "h").read_text() * 6)
    for name in ("long", "h"):
        tracemalloc.start()
        parts = truc_agents.review(tmp_path / name, episode="hand")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < 1.3 * peaks[1]
    assert (parts.interval, parts.mistakes) == (pytest.approx(whole.interval), whole.mistakes)


def test_the_command_lists_decisions_and_draws_the_mistakes_and_names_stay_text(truc):
    one_hand(Path("<b>.jsonl"), ["2o 2c Ab", "3o 3c 3b"], "raise fold")
    result = truc("review", "<b>.jsonl", "--all", "--report", "r.html")
    assert ("move 2, loses" in result.out, "a bad fold" in result.out) == (True, True)
    page = Path("r.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "<img" in page) == (False, True)
    found = truc("review", "<b>.jsonl", "--json").json
    assert {"decisions", "loss_per_hand", "interval", "exact", "mistakes"} <= set(found)
    with pytest.raises(TrucError, match="has no side a"):
        truc_agents.review("<b>.jsonl", side="A")
    with pytest.raises(TrucError, match="no records of the rules"):
        truc_agents.review("<b>.jsonl", Rules())


def test_play_ends_by_offering_the_review(truc, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("fold\nY\n"))
    result = truc("play", "caller", "--rules", "mini", "--episode", "hand", "--seed", 0)
    assert "Review your play?" in result.err
    assert "1 decision of seat 0, in 1 hand" in result.out
