"""Positions as data, the quiz, and the reward."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import truc_agents
from truc_agents.evaluation.quiz import positions as drawing
from truc_agents.evaluation.quiz.rows import QUIZ_FILE, quiz_rows, views_of
from truc_agents.policies.language.speaker import Calls, Speaker
from truc_env import RAISE, TrucError, text
from truc_env.render.replies import Reply

ROWS, VIEWS = quiz_rows()
BY_PROMPT = {row["prompt"]: row for row in ROWS}


def answering(choose):
    """A text agent that picks a move's index by its row."""
    return truc_agents.text_agent(
        lambda asked: f"[{BY_PROMPT[asked]['moves'][choose(BY_PROMPT[asked])]}]"
    )


class Solution:
    """The equilibrium's probabilities, from the quiz itself."""

    def __init__(self, bluffs=True):
        self.bluffs = bluffs

    def probabilities(self, views):
        table = np.zeros(views.mask.shape)
        for n, asked in enumerate(text.prompt(views, "hand")):
            row = BY_PROMPT[asked]
            table[n, views.mask[n] == 1] = row["probabilities"]
            if row["kind"] == drawing.BLUFF and not self.bluffs:
                others = np.where(np.array(row["moves"]) == "raise", -9, row["values"])
                table[n, np.flatnonzero(views.mask[n])[others.argmax()]] += table[n, RAISE]
                table[n, RAISE] = 0
        return table


def test_the_set_is_small_balanced_at_any_count_and_asked_in_the_words_that_it_ships_with():
    assert len(QUIZ_FILE.read_bytes()) < 1_000_000
    assert len(BY_PROMPT) == 1000
    for count in 4, 100, 1000:
        assert set(Counter(row["kind"] for row in ROWS[:count]).values()) == {count // 4}
    assert text.prompt(VIEWS, "hand") == list(BY_PROMPT)
    for n, row in enumerate(ROWS[:100]):
        replies = [f"[{move}]" for move in row["moves"]]
        actions = text.read_replies(VIEWS[[n] * len(replies)], replies)
        assert actions == np.flatnonzero(VIEWS.mask[n]).tolist()


def test_only_the_equilibrium_is_perfect_and_never_bluffing_is_not():
    perfect, timid = (truc_agents.quiz(Solution(bluffs)) for bluffs in (True, False))
    assert perfect.score < 0.003
    assert timid.loss < 0.003 < 0.01 < timid.score_interval[0]
    assert timid.bluffs.interval[1] < timid.bluffs.equilibrium


def test_the_loss_is_the_weighted_gap_and_an_invalid_reply_costs_the_worst_move():
    worst = truc_agents.quiz(answering(lambda row: np.argmin(row["values"])), 80)
    gaps, weights = [np.ptp(row["values"]) for row in ROWS[:80]], [r["weight"] for r in ROWS[:80]]
    assert (worst.loss, worst.invalid) == (pytest.approx(np.average(gaps, weights=weights)), 0)
    mute = truc_agents.quiz(truc_agents.text_agent(lambda asked: "Hmm."), 80)
    assert (mute.loss, mute.invalid, mute.replies.unreadable) == (worst.loss, 1, 80)
    assert truc_agents.quiz(answering(lambda row: np.argmax(row["values"])), 80).loss == 0


def test_a_reply_that_was_cut_off_is_no_bad_move():
    def cutting(rows):
        def reply(asked, seed):
            row = BY_PROMPT[asked]
            best = f"[{row['moves'][np.argmax(row['values'])]}]"
            return Reply("Let me think", cut_off=True) if row in rows else Reply(best)

        return Speaker(Calls(reply, 1), "hand")

    found = truc_agents.quiz(cutting(ROWS[:2]), 40)
    assert (found.positions, found.loss, found.invalid, found.replies.cut_off) == (38, 0, 0, 2)
    with pytest.raises(TrucError, match="cut off 3 of 40"):
        truc_agents.quiz(cutting(ROWS[:3]), 40)


def test_it_goes_on_after_a_failure_and_asks_nothing_twice(tmp_path):
    class Flaky:
        calls = 0

        def rests_on(self):
            return 0

        def __call__(self, asked):
            self.calls += 1
            if self.calls == 70:
                raise KeyboardInterrupt
            return "[fold]"

    agent = truc_agents.text_agent(flaky := Flaky())
    with pytest.raises(KeyboardInterrupt):
        truc_agents.quiz(agent, 100, out=tmp_path)
    found = truc_agents.quiz(agent, 100, out=tmp_path)
    assert (flaky.calls, found.score) == (101, truc_agents.quiz(answering(lambda _: 0), 100).score)
    with pytest.raises(TrucError, match="another agent"):
        truc_agents.quiz("honest", 100, out=tmp_path)


@pytest.mark.slow
def test_scores_follow_exact_exploitability():
    order = ["champion", "sampler", "honest", "random"]  # 0.02, 0.39, 0.50 and 1.38 a hand
    assert sorted(order, key=lambda name: truc_agents.quiz(name).score) == order


@pytest.mark.slow
def test_positions_have_the_values_that_asking_gives(truc):
    assert truc("positions", "--rules", "mini", "--count", 300, "--out", "p.jsonl").status == 0
    rows = [json.loads(line) for line in Path("p.jsonl").read_text().splitlines()]
    assert np.mean([row["weight"] for row in rows]) == pytest.approx(1, abs=1e-4)
    openings = [row for row in rows if "first trick.\nThe stake is 1.\n" in row["prompt"]]
    assert len(rows) == 300 > len(openings) > 2
    for row in openings:
        hand = re.search(r"You hold (.*)\.", row["prompt"])[1].replace(" ", ",")
        asked = truc_agents.ask("equilibrium", "mini", hand=hand, episode="hand").moves
        assert sorted(row["values"]) == pytest.approx(sorted(m.value for m in asked), abs=1e-5)
    before = Path("p.jsonl").read_bytes()
    truc("positions", "--rules", "mini", "--count", 300, "--out", "p.jsonl")
    assert Path("p.jsonl").read_bytes() == before


def test_positions_of_matches_have_the_brink_and_replace_no_records(truc):
    words = "positions", "--rules", "mini", "--episode", "match", "--count", 50, "--out", "p.jsonl"
    assert truc(*words, "--json").json["kinds"] == dict.fromkeys(drawing.KINDS, 10)
    Path("p.jsonl").write_text('{"rules": "mini"}\n')
    assert "something other than positions" in truc(*words).err


@pytest.mark.slow
def test_weights_restore_how_often_each_position_comes_up(rng):
    often, kinds = np.arange(1, 41) ** 2.0, np.array(drawing.KINDS[:2]).repeat(20)
    stream, means = rng.choice(40, 50_000, p=often / often.sum()), []
    for _ in range(200):
        chosen, weights = drawing._balanced(rng.permutation(stream), kinds, 20, rng)
        means.append(np.average(chosen, weights=weights))
    assert np.mean(means) == pytest.approx(stream.mean(), abs=0.4)


def test_the_reward_is_the_value_less_the_best_and_the_worst_for_no_move():
    rows = ROWS[:20]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    for index in 0, -1:
        said = [f"I will not say much. [{row['moves'][index]}]" for row in rows]
        chats = [[{"role": "assistant", "content": each}] for each in said]
        expected = [row["values"][index] - max(row["values"]) for row in rows]
        assert (
            truc_agents.reward(said, **columns) == truc_agents.reward(chats, **columns) == expected
        )
    assert truc_agents.reward(["?"] * 20, **columns) == [-np.ptp(row["values"]) for row in rows]
    with pytest.raises(TrucError, match='the column "version"'):
        truc_agents.reward(["?"], values=[[0.0]])
    with pytest.raises(TrucError, match="not positions"):
        views_of(1, ROWS[0]["rules"], ["no hex"])
