import io
import json
import re
import subprocess
import sys

import pytest

from support import QUICK, ROOT, flags
from truc_agents.cli import COMMANDS


@pytest.mark.parametrize(
    ("line", "keys"),
    [
        (f"train --steps 2000 {' '.join(flags(QUICK))}", "decisions seconds checkpoint"),
        ("eval honest random --matches 1e1", "win_rate interval points_per_hand"),
        ("solve --rules mini", "value exploitability information_sets values"),
        ("exploit random --rules mini", "exploitability exact"),
        ("tournament honest random --matches 10", "agents win_rates ratings"),
        ("bluffs caller --matches 10", "raise_rate bluff_share bluff_success"),
        ("bluffs --worth --rules mini", "mean leader dealer"),
        ("solve --rules mini --score 2 1", "value exploitability"),
        ("ask --rules mini --hand A,2,3", "moves exact holdings"),
        ("quiz honest --count 3", "score loss interval invalid kinds"),
        ("crossplay honest random --rules put --players 4 --matches 2", "names matrix"),
        ("rules LE_TRUC --players 2", "rules actions observation"),
    ],
)
def test_each_command_prints_text_or_else_strict_json_alone(truc, line, keys):
    result = truc(*line.split(), "--json")
    assert result.status == 0
    assert set(keys.split()) <= set(json.loads(result.out, parse_constant=pytest.fail))
    text = truc(*line.split())
    assert (text.status, text.out.count("\n") > 1) == (0, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "invalid choice"),
        ("train --entrophy 1", "Did you mean --entropy"),
        ("train --minutes 0", "nearest valid value"),
        ("train --steps many", "must be a number"),
        ("train --width 1e9", "nearest valid value is 4096"),
        ("train --device tpu", "cannot use the device"),
        ("train --device cuda:99", "cannot use the device"),
        ("train missing.toml", "cannot read missing.toml"),
        ("train --resume", "no run in runs/"),
        ("train --resume --out nowhere", "no run in nowhere"),
        ("train --opponent nobody", "unknown agent"),
        ("train --rules mini --out /dev/null/run", "cannot write"),
        ("eval honnest random", 'Did you mean "honest"'),
        ("eval honest runs/x", "no file or folder"),
        ("eval honest .", "neither a run folder nor a solution"),
        ("eval honest nomodule:x", "ModuleNotFoundError"),
        ("eval honest math:pi", "not a Policy"),
        ("eval honest bluffer:2", "from 0 to 1"),
        ("eval champion honest --rules put --players 4", "truc train --rules put --players 4"),
        ("eval honest random --matches 0", "matches must be"),
        ("eval honest random --matches -5", "matches must be"),
        ("eval honest random --matches 1e12", "matches must be"),
        ("eval honest random --seed -1", "seed must be"),
        ("eval honest random --players 3", "2, 4 or 6"),
        ("eval honest random --episode game", "unknown episode"),
        ("eval honest random --partner honest", "game of teams"),
        ("eval honest random --rules letruk", 'Did you mean "le-truc"'),
        ("solve --rules le-truc", "teams"),
        ("solve --tolerance 0", "tolerance must be"),
        ("solve --tolerance nan", "tolerance must be"),
        ("exploit honest --score 12 0", "from 0 to 11"),
        ("exploit honest --score x", "score must be"),
        ("exploit honest --minutes 1", "trained exploiter"),
        ("tournament honest", "2 to 100 agents"),
        ("tournament honest random --report agent.safetensors", "ends in .html"),
        ("bluffs", "name an agent"),
        ("bluffs honest --threshold 2", "threshold must be"),
        ("bluffs honest --checkpoints", "needs a run folder"),
        ("bluffs honest --solution champion", "folder from `truc solve"),
        ("bluffs --worth --seed 0", "takes no --seed"),
        ("bluffs --worth --opponent honest", "takes no --opponent"),
        ("bluffs --worth --episode match", "can only be hand"),
        ("tournament honest random --checkpoints", "needs a run folder"),
        ("replay missing.jsonl", "cannot read"),
        ("replay .", "cannot read"),
        ("replay /dev/null", "holds no records"),
        ("play nobody", "unknown agent"),
        ("rules poker", "Choose from"),
    ],
)
def test_bad_input_gets_one_clear_message_and_status_2(truc, tmp_path, line, message):
    result = truc(*line.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not list(tmp_path.iterdir())


def test_any_refusal_by_the_system_gets_one_line(truc, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied", "run")

    monkeypatch.setattr("truc_agents.cli.eval.duel", refuse)
    result = truc("eval", "run", "honest")
    assert (result.status, result.err) == (2, "truc eval: run: Permission denied.\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(truc, command):
    assert truc(command, "--help").out.startswith(f"usage: truc {command}")


def test_the_version_is_the_changelogs_latest(truc):
    latest = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert truc("--version").out == f"truc-rl {latest}\n"


def test_help_imports_nothing_heavy_and_playing_needs_no_torch():
    code = (
        "import contextlib, sys\nfrom truc_agents.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "assert 'numpy' not in sys.modules\n"
        "main(['eval', 'champion', 'honest', '--matches', '2'])\n"
        "assert 'torch' not in sys.modules"
    )
    assert b"win rate" in subprocess.check_output([sys.executable, "-c", code])


@pytest.fixture
def play(truc, monkeypatch):
    def run(typed, *words):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return truc("play", "--seed", 1, *words)

    return run


@pytest.mark.parametrize("preset", ["catalan", "le-truc", "mineiro", "put"])
def test_a_match_is_played_to_its_end_and_recorded(play, truc, preset):
    result = play("1\n" * 999, "--rules", preset, "--record", "m.jsonl", "--hints")
    assert re.search(r"You (win|lose), \d+-\d+\.\n$", result.out)
    assert re.search(r"Hint: \S+ \d+%", result.out)
    assert truc("replay", "m.jsonl", "--json").json["agree"] == result.out.count("Hand over")


def test_a_typo_costs_nothing_and_the_end_of_input_leaves_cleanly(play, tmp_path):
    clean = play("truc\nfold\nfold\n", "caller", "--record", "a")
    messy = play("trcu\n99\n\n9z\naccept\n TRUC \nRetruc\nFold\nFOLD\n", "caller", "--record", "b")
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() != ""
    assert (clean.status, messy.status) == (0, 0)
    assert messy.out.endswith("You left at 0-3.\n")


def test_hidden_cards_stay_hidden_unless_revealed(play, tmp_path):
    hidden = play("fold\n", "caller", "--episode", "hand", "--record", "h").out
    revealed = play("fold\n", "caller", "--episode", "hand", "--reveal").out
    record = json.loads((tmp_path / "h").read_text())
    unplayed = set(record["hands"][1]) - {move for _, move in record["moves"]}
    assert len(unplayed) >= 2
    assert [(card in hidden, card in revealed) for card in unplayed] == [(False, True)] * len(
        unplayed
    )
