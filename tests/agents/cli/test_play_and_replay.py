import io
import json
import sys
from pathlib import Path

import pytest

from support import HANDS

RECORD = {"rules": "catalan", "dealer": 1, "hands": HANDS, "moves": [[0, "fold"]], "points": [0, 1]}


def test_a_seat_alone_shows_the_hand_as_that_seat_saw_it(truc):
    Path("h").write_text(json.dumps(RECORD))
    shown = truc("replay", "h", "--seat", 1).out
    assert ("7o" in shown, "3o" in shown) == (True, False)
    assert truc("replay", "h", "--seat", 2).status == 2


def test_an_animation_never_replaces_its_records(truc):
    Path("h.gif").write_text(json.dumps(RECORD))
    assert "would overwrite" in truc("replay", "h.gif", "--gif", "h.gif").err
    assert json.loads(Path("h.gif").read_text()) == RECORD


def test_rules_refuses_two_different_games(truc):
    assert "two games" in truc("rules", "mini", "--rules", "put").err
    assert truc("rules", "mini", "--rules", "MINI", "--json").json["rules"]["ranks"] == "A23"


def test_a_card_of_two_digits_can_be_typed(truc, monkeypatch):
    Path("r.toml").write_text('ranks = "123456"\nsuits = "0"')
    monkeypatch.setattr(sys, "stdin", io.StringIO("10\n20\n30\n40\n50\n60\n" * 3))
    result = truc("play", "caller", "--rules", "r.toml", "--episode", "hand", "--seed", 0)
    assert "Hand over" in result.out


@pytest.mark.parametrize("encoding", ["ascii", "utf-8"])
def test_bytes_that_the_terminal_cannot_decode_end_no_game(truc, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xe9\n"), encoding))
    result = truc("play", "caller", "--seed", 0)
    assert (result.status, "is not a move" in result.out) == (0, True)
