import io
import json
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import truc_agents
from support import shuffled_for
from truc_agents.analysis import reviewing
from truc_env import Game, Rules, TrucError, records
from truc_env.files import append_json


def duel_into(path, agent, matches, episode="hand", against="equilibrium", rules="mini"):
    return truc_agents.duel(agent, against, rules, matches, episode=episode, record=path)


@pytest.mark.parametrize("episode", ["hand", "match"])
def test_the_loss_is_what_the_agent_really_loses_to_the_equilibrium(tmp_path, episode):
    played = duel_into(tmp_path / "h", "bluffer", 1000, episode)
    ours, theirs = (truc_agents.review(tmp_path / "h", side=s, episode=episode) for s in "ab")
    truth = truc_agents.duel("bluffer", "equilibrium", "mini", 60_000, 1, episode=episode)
    lost = (
        -truth.points_per_hand if episode == "hand" else (0.5 - truth.win_rate) * 1000 / ours.hands
    )
    assert abs(ours.loss_per_hand - lost) < np.ptp(ours.interval) < lost
    assert (ours.exact, ours.hands, theirs.mistakes) == (True, played.hands, [])
    assert theirs.loss_per_hand < lost / 20
    assert ours.result.value == pytest.approx(ours.skill.value + ours.luck.value)
    if episode == "hand":
        assert ours.result.value == pytest.approx(played.points_per_hand)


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
    assert "1 decision of side 0, in 1 hand" in result.out
