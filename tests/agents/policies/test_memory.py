"""Agents with a memory: what they are told, and what they cannot find out."""

import io
import json
import sys
from typing import ClassVar

import gymnasium
import numpy as np
import pytest

import truc_agents
from support import HANDS, QUICK, random_actions
from truc_env import RAISE, Game, TrucError, records
from truc_env.agents.policy import ask


class Diarist:
    """Plays as `honest`. Each copy writes all that it is told into a diary of its own."""

    diaries: ClassVar[list] = []

    def __init__(self):
        self.diary = None

    def write(self, call, views, tables, seat, values):
        if self.diary is None:
            self.diaries.append(diary := [])
            self.diary = diary
        assert len(set(tables.tolist())) == len(tables) == len(views) > 0
        rows = zip(tables.tolist(), views.records, values, strict=True)
        self.diary += [(call, table, seat, view.tobytes(), value) for table, view, value in rows]

    def decide(self, views, tables, seat):
        self.write("decide", views, tables, seat, [None] * len(views))
        return truc_agents.load("honest").probabilities(views)

    def hand_ended(self, views, tables, seat, points):
        self.write("hand", views, tables, seat, points.tolist())

    def match_ended(self, views, tables, seat, results):
        self.write("match", views, tables, seat, results.tolist())


@pytest.fixture
def diaries(monkeypatch):
    monkeypatch.setattr(Diarist, "diaries", [])
    return Diarist.diaries


@pytest.mark.parametrize("rules", ["catalan", "paulista"])
def test_it_is_told_just_what_its_seat_saw(rules, diaries, tmp_path):
    truc_agents.duel(Diarist(), "bluffer", rules, 6, record=tmp_path / "hands.jsonl")
    expected = {}
    for replay in records.replay(tmp_path / "hands.jsonl"):
        record = json.loads(replay.text)
        table, side = record["match"], record["side_of_a"]
        for game in replay.games():
            if game.seat is not None and game.seat & 1 == side:
                entry = "decide", table, game.seat, game.view().records.tobytes(), None
                expected.setdefault((table, game.seat), []).append(entry)
        won = record["points"][side] - record["points"][1 - side]
        for seat in range(side, game.rules.players, 2):
            view, told = game.view(seat).records.tobytes(), expected.setdefault((table, seat), [])
            told.append(("hand", table, seat, view, won))
            if max(game.score) >= game.rules.target:
                told.append(("match", table, seat, view, np.sign(won)))
    found = {}
    for diary in diaries:
        assert len({(table & 1, seat) for _, table, seat, *_ in diary}) == 1
        for entry in diary:
            found.setdefault(entry[1:3], []).append(entry)
    assert found == expected


class Cheat:
    """Notes its cards in its `notes()`, and logs whether it could read another seat's there."""

    peeks: ClassVar[list] = []

    def __init__(self):
        self.own = {}

    def notes(self):
        return self.own

    def decide(self, views, tables, seat):
        for table, hand in zip(tables.tolist(), views.hand, strict=True):
            deal = self.notes().setdefault(table // 2, {})
            deal[table, seat] = hand
            self.peeks.append(len(deal) > 1)
        return views.mask / views.mask.sum(axis=1, keepdims=True)

    def hand_ended(self, views, tables, seat, points):
        pass

    match_ended = hand_ended


@pytest.mark.parametrize("rules", ["mini", "le-truc"])
def test_notes_reach_neither_a_partner_nor_the_duplicate_match(rules, monkeypatch):
    monkeypatch.setattr(Cheat, "peeks", [])
    cheat = Cheat()
    truc_agents.duel(cheat, cheat, rules, 40, episode="hand")
    truc_agents.tournament([cheat, "honest", "caller"], rules, 10, episode="hand")
    truc_agents.bluffs(cheat, rules, 4)
    assert set(Cheat.peeks) == {False}


SLIPS = {
    "P.cards": "class P(Base):\n cards = {}\n def note(self, hand): self.cards[0] = hand",
    "P.last": "class P(Base):\n def note(self, hand): P.last = hand",
    "slip.LAST": "class P(Base):\n def note(self, hand):\n  global LAST; LAST = hand; LAST[0]",
    "slip.SEEN": "SEEN = []\nclass P(Base):\n def note(self, hand): SEEN.append(hand); SEEN[0]",
    "slip.GRID": "GRID = np.zeros(3)\nclass P(Base):\n def note(self, hand): GRID[:] += hand[0]",
    "slip.BOX": "BOX = types.SimpleNamespace()\ndef put(hand): BOX.hand = hand\n"
    "class P(Base):\n def note(self, hand): put(hand)",
    "P.note": "class P(Base):\n def note(self, hand, kept={}): kept[0] = hand",
    "<lambda>.kept": "keep = (lambda kept: lambda hand: kept.insert(0, hand))([])\n"
    "class P(Base):\n def note(self, hand): keep(hand)",
    "Box.hand": "class Box: __slots__ = ('hand',)\nclass P(Base):\n"
    " def __init__(self): self.box = Box()\n def __deepcopy__(self, memo): return copy.copy(self)\n"
    " def note(self, hand): self.box.hand = hand",
}
HARMLESS = """
import functools, logging, random, sys
RNG, LOG, NET, SIZES = np.random.default_rng(0), [], None, {"hand": [3]}
@functools.cache
def square(n): return n * n
class P(Base):
    def note(self, hand):
        global NET
        NET = NET or {"weights": np.ones(SIZES["hand"])}
        LOG.append(square(RNG.integers(99)) + random.Random().random())
        logging.getLogger("slip").debug("%s", hand)
        sys.stdout.flush()
"""


def player_from(source):
    base = """
import copy, types, numpy as np
class Base:
    def decide(self, views, tables, seat):
        self.note(views.hand)
        return views.mask / views.mask.sum(1, keepdims=True)
    def hand_ended(self, *told): pass
    match_ended = hand_ended
"""
    exec(base + source, names := {"__name__": "slip"})
    return names["P"]()


@pytest.mark.parametrize("variable", SLIPS)
def test_notes_that_seats_would_share_are_refused_by_name(variable):
    with pytest.raises(TrucError, match=f"{variable}, which all its seats share"):
        truc_agents.duel(player_from(SLIPS[variable]), "caller", "mini", 20)


def test_shared_notes_are_refused_just_where_there_is_another_seat():
    agent = player_from(SLIPS["P.cards"])
    alone, teams = (
        gymnasium.make("truc_env:truc/Truc-v0", rules="mini", players=players, opponent=agent)
        for players in (2, 4)
    )
    for seed in range(9):
        alone.reset(seed=seed)
    with pytest.raises(TrucError, match="seats share"):
        [teams.reset(seed=seed) for seed in range(9)]


def test_logs_generators_and_lazy_loading_are_not_taken_for_notes():
    assert truc_agents.duel(player_from(HARMLESS), "caller", "mini", 8, players=4).matches == 8


def test_a_memory_that_is_not_used_changes_no_result(diaries):
    remembering, plain = (truc_agents.duel(a, "bluffer", "mini", 60) for a in (Diarist(), "honest"))
    assert remembering.win_rate == plain.win_rate
    assert remembering.points_per_hand == plain.points_per_hand


def check_whole_matches(diaries, target):
    """Each match's points add up to its result. Gives how many there were."""
    matches = 0
    for diary in diaries:
        scores = {}
        for call, table, _, _, value in diary:
            score = scores.setdefault(table, [0, 0])
            if call == "hand":
                assert max(score) < target
                score[value < 0] += abs(value)
            elif call == "match":
                assert value == (score[0] >= target) - (score[1] >= target)
                matches += value != 0
                del scores[table]
    return matches


def test_it_is_a_frozen_opponent_in_training(diaries, tmp_path):
    run = truc_agents.train(out=tmp_path, opponent=Diarist(), steps=3000, **QUICK)
    assert run.decisions >= 3000
    assert check_whole_matches(diaries, 4) > 100


@pytest.mark.parametrize("library", ["gymnasium", "sb3"])
@pytest.mark.slow
def test_it_sits_at_a_learners_tables(library, diaries, rng):
    game = {"rules": "le-truc", "target": 4, "opponent": Diarist()}
    if library == "sb3":
        env = pytest.importorskip("truc_env.sb3").TrucVecEnv(8, **game)
    else:
        env = gymnasium.make_vec("truc_env:truc/Truc-v0", 8, **game)
    for _ in range(2):  # the second reset breaks matches off
        env.reset()
        for _ in range(40):
            masks = env.env_method("action_masks") if library == "sb3" else env.action_masks()
            env.step(random_actions(masks, rng))
    assert sorted(diary[0][2] for diary in diaries) == [1, 2, 3]
    assert check_whole_matches(diaries, 4) > 30


def test_it_plays_in_the_terminal(truc, diaries, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("fold\n" * 30))
    assert "You lose" in truc("play", f"{__name__}:Diarist", "--rules", "mini", "--seed", 0).out
    assert check_whole_matches(diaries, 4) == 2  # one copy has the user's seat, for hints


@pytest.mark.parametrize("words", [["exploit", "--method", "exact"], ["ask", "--hand", "3,2,A"]])
def test_exact_work_refuses_it_and_says_why(truc, words):
    result = truc(words[0], "adaptive", *words[1:], "--episode", "hand")
    assert result.status == 2
    assert "adaptive has a memory" in result.err


def test_an_agent_that_cannot_be_copied_or_lacks_a_method_is_refused():
    stuck = Diarist()
    stuck.source = (n for n in range(3))
    with pytest.raises(TrucError, match="cannot be copied"):
        truc_agents.duel(stuck, "honest", matches=2)
    with pytest.raises(TrucError, match="hand_ended, match_ended"):
        truc_agents.duel(type("Half", (), {"decide": print})(), "honest", matches=2)


def test_adaptive_starts_each_match_as_the_champion():
    agent, table = truc_agents.load("adaptive"), np.array([3])
    game = Game("catalan", "hand", dealer=1, hands=HANDS)
    first = game.view()
    game.play("raise")
    game.play("fold")
    champion = ask(truc_agents.load("champion"), first)
    np.testing.assert_allclose(agent.decide(first, table, 0), champion, atol=1e-6)
    agent.hand_ended(game.view(0), table, 0, np.array([1]))
    assert agent.decide(first, table, 0)[0, RAISE] != pytest.approx(champion[0, RAISE], rel=0.2)
    agent.match_ended(game.view(0), table, 0, np.array([1]))
    np.testing.assert_allclose(agent.decide(first, table, 0), champion, atol=1e-6)


@pytest.mark.parametrize("opponent", ["maniac", "caller", "honest"])
@pytest.mark.slow
def test_adaptive_beats_a_fixed_habit_by_more_than_the_champion_does(opponent):
    adaptive, champion = (
        truc_agents.duel(a, opponent, matches=6000) for a in ("adaptive", "champion")
    )
    assert adaptive.interval[0] > champion.win_rate
