import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truc_env import Rules, TrucError
from truc_env.rules import OPTIONS, PRESETS
from truc_env.rules.actions import parse_move


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stakes": [1, 3, 3]}, "stakes must rise"),
        ({"stakes": []}, "stakes must be 1 to 12"),
        ({"stakes": [0, 1]}, "each of the stakes"),
        ({"ranks": "A", "suits": "oc"}, "a deck of 2 cards"),
        ({"ranks": "A23", "players": 4, "trumps": "turned"}, "needs 13"),
        ({"ranks": "AA2"}, "ranks must be"),
        ({"ranks": ""}, "ranks must be"),
        ({"ranks": "abcdefghijklmnopqrstuvwx", "suits": "12345678"}, "the limit is 120"),
        ({"trumps": ["9z"]}, 'trumps: "9z" is not a card'),
        ({"trumps": ["3o", "3O"]}, "each named once"),
        ({"trumps": "spades"}, "trumps must be"),
        ({"players": 3}, "players must be 2, 4 or 6"),
        ({"target": 0}, "target must be"),
        ({"target": 10**9}, "target must be"),
        ({"brink": True, "stakes": [1]}, "brink needs two stakes"),
        ({"reraise": 2}, "reraise must be true or false"),
        ({"three_ties": "dealer"}, "unknown three_ties"),
        ({"stake": [1]}, 'Did you mean "stakes"'),
    ],
)
def test_senseless_options_are_refused_by_name(options, message):
    with pytest.raises(TrucError, match=message):
        Rules.load("catalan", **options)


@pytest.mark.parametrize("name", ["LE-TRUC", "le_truc", " Le Truc "])
def test_a_preset_is_found_however_it_is_typed(name):
    assert Rules.load(name) == PRESETS["le-truc"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_rules_file_reads_however_it_is_saved(tmp_path, encoding, newline):
    text = '\n# Règles\nBase = "LE_TRUC"  \n\n  Face-Down = "Yes"\ntrumps = ["KH", "7♦"]\n'
    text = text.replace("♦", "d") if encoding == "cp1252" else text
    (tmp_path / "r.toml").write_bytes(text.replace("\n", newline).encode(encoding))
    expected = Rules.load("le-truc", face_down=True, trumps=["Kh", "7d"])
    assert Rules.load(tmp_path / "r.toml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base = catalan", "not valid TOML.*line 1"),
        ("base = \u201ccatalan\u201d", "curly quotes"),
        ("version = 2", "Upgrade truc-rl"),
        ("target = 5\nTARGET = 6", "set twice"),
        ("#" * 1_000_001, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_rules_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text, encoding="utf-8")
    with pytest.raises(TrucError, match=f"r.toml.*{message}"):
        Rules.load(tmp_path / "r.toml")


@given(st.sampled_from(list(PRESETS.values())), st.integers(0, 11), st.booleans(), st.booleans())
def test_a_card_reads_back_in_any_case_and_spacing(rules, card, swap, pad):
    name = rules.card_name(card)
    assert rules.card(" " * pad + (name.swapcase() if swap else name) + "\t" * pad) == card


@given(st.text(max_size=8) | st.from_regex(r"(down:? ?)?[2-7AKQJ][dshcx]", fullmatch=True))
def test_any_text_is_a_move_or_gets_a_clear_error(text):
    with contextlib.suppress(TrucError):
        action, card = parse_move(PRESETS["paulista"], 0, text)
        assert (action >= 3) == (0 <= card < 40)


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6)


@given(st.dictionaries(st.sampled_from(OPTIONS), _SCALARS | st.lists(_SCALARS), max_size=2))
def test_any_options_make_rules_that_read_back_or_get_a_clear_error(options):
    with contextlib.suppress(TrucError):
        rules = Rules.load("catalan", **options)
        assert Rules(**rules.options()) == rules
