import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support import FIXTURES, HANDS, random_actions
from truc_env import Game, TrucError, records, truc_v0

RECORDS = FIXTURES / "records"
RECORD = {
    "rules": "catalan",
    "dealer": 1,
    "hands": HANDS,
    "moves": [[0, "4b"], [1, "raise"], [0, "accept"], [1, "7o"], [1, "2b"], [0, "fold"]],
    "points": [0, 2],
}


def written(path, *changes):
    path.write_text("".join(json.dumps(RECORD | change) + "\n" for change in changes))
    return path


@pytest.mark.parametrize(
    ("name", "hands"),
    [
        *((name, 40) for name in ("paulista-2", "paulista-4", "mineiro-4")),
        *((f"argentine-{n}", 40) for n in (2, 4, 6)),
        *((f"{game}-{n}", 40) for game in ("valencian", "mallorcan") for n in (2, 4)),
        ("cases", 17),
        ("side-bet-cases", 24),
    ],
)
def test_other_engines_hands_come_to_their_points(truc, name, hands):
    result = truc("replay", RECORDS / f"{name}.jsonl", "--json")
    assert (result.status, result.json["hands"], result.json["agree"]) == (0, hands, hands)


@pytest.mark.parametrize(
    "name",
    ["paulista-2", "argentine-2", "argentine-6", "side-bet-cases", "mallorcan-4"],
)
def test_another_engines_legal_moves_and_counts_are_ours(name):
    compared = 0
    for _, text in records.lines(RECORDS / f"{name}.jsonl"):
        theirs = json.loads(text)
        *before, end = (game.hand for game in records.steps(theirs))
        ours = {"legal": [sorted(hand.legal_moves) for hand in before], "counts": end.counts}
        ours["said"] = end.envit["said"] if end.envit else []
        theirs |= {"legal": list(map(sorted, theirs["legal"]))} if "legal" in theirs else {}
        for key in ours.keys() & theirs.keys():
            assert ours[key] == theirs[key], text
            compared += 1
    assert compared


@pytest.mark.parametrize(("name", "count"), [("illegal", 10), ("side-bet-illegal", 7)])
def test_the_illegal_hands_fail_at_their_last_move(name, count):
    replays = list(records.replay(RECORDS / f"{name}.jsonl"))
    assert len(replays) == count
    for replay in replays:
        assert replay.error.startswith(f"move {len(json.loads(replay.text)['moves'])},")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"moves": [[0, "2e"]]}, "move 1, [0, '2e']: player_0 cannot play 2e: it holds no such"),
        ({"moves": [[1, "2e"]]}, "it is player_0's move"),
        ({"moves": RECORD["moves"][:3]}, "the moves end, but the hand does not"),
        ({"moves": [*RECORD["moves"], [1, "2e"]]}, "already over"),
        ({"points": [0, 1]}, "the rules give [0, 2]"),
        ({"version": 2}, "Upgrade truc-rl"),
        ({"rules": "poker"}, "unknown rules"),
        ({"dealer": None}, 'no "dealer"'),
    ],
)
def test_a_failure_names_the_line_and_the_reason(truc, tmp_path, change, message):
    result = truc("replay", written(tmp_path / "h.jsonl", {}, change, {}))
    assert result.status == 1
    assert result.out.startswith("line 2: ")
    assert message in result.out
    assert "2 of 3 hands agree" in result.out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_records_read_as_people_save_them(tmp_path, encoding):
    line = json.dumps(RECORD | {"note": "més"}, ensure_ascii=False).upper()
    (tmp_path / "h").write_bytes(f"\r\n  {line} \r\n\r\n{line}".encode(encoding))
    assert [(r.line, r.error) for r in records.replay(tmp_path / "h")] == [(2, None), (4, None)]


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "h").write_text("[" * 1_100_000)
    with pytest.raises(TrucError, match="line 1 is longer"):
        list(records.replay(tmp_path / "h"))


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["4b", "raise", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@given(st.sampled_from([*RECORD, "options", "score", "turned", "caught", "version"]), _JSON)
def test_any_value_in_a_record_is_judged_without_a_crash(key, value):
    error = records.check(1, json.dumps(RECORD | {key: value})).error
    assert error or key not in ("hands", "moves", "rules")


@given(st.integers(0, 150), st.text(max_size=3))
def test_a_cut_off_record_fails(cut, tail):
    assert records.check(1, json.dumps(RECORD)[:cut] + tail).error


@pytest.mark.slow
def test_replay_takes_flat_memory(tmp_path):
    def peak(hands):
        path = written(tmp_path / "h.jsonl", *[{}] * hands)
        tracemalloc.start()
        assert all(replay.error is None for replay in records.replay(path))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(10)
    assert peak(2000) < peak(200) + 200_000


def test_what_games_envs_and_duels_record_replays(truc, tmp_path, rng):
    path = tmp_path / "h.jsonl"
    game = Game("mineiro", seed=0, record=path, target=6)
    while not game.over:
        game.play(random_actions(game.view().mask, rng)[0])
    env = truc_v0.env("paulista", "hand", record=path, players=2)
    env.reset(seed=0)
    env.step(0)
    before = len(path.read_text().splitlines())
    duel = truc(
        "eval", "random", "honest", "--rules", "put", "--matches", 30, "--record", path, "--json"
    )
    assert before >= 2
    assert truc("replay", path, "--json").json["agree"] == before + duel.json["hands"]


@pytest.mark.parametrize("text", ["mine", '{\n "rules": {}\n}', '{"rules": 1, "hands": 2}', "[]"])
def test_recording_never_spoils_another_kind_of_file(tmp_path, text):
    (tmp_path / "notes").write_text(text)
    with pytest.raises(TrucError, match="not a UTF-8 file of records"):
        Game(record=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == text


def test_a_hand_is_shown_and_animated_move_by_move(truc, tmp_path):
    result = truc("replay", written(tmp_path / "h", {}), "--show", "--seat", 0, "--gif", "h.gif")
    assert "2. player_1 raises to 2" in result.out
    assert "2e" not in result.out
    with Image.open(tmp_path / "h.gif") as gif:
        assert gif.n_frames == len(RECORD["moves"]) + 1
