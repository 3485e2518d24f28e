"""Every sample in the README and the docs runs, page by page and in order, at a small size."""

import argparse
import importlib.util
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from truc_agents.cli import serve
from truc_env import Rules
from truc_env.rules import OPTIONS
from truc_env.views.observation import layout

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def shrunk(words):
    """The same command in a moment: on `mini` unless it names its game, and with small counts."""
    command = words[0]
    if "--minutes" in words:
        at = words.index("--minutes")
        words = [*words[:at], "--steps", "2000", *words[at + 2 :]]
    if command == "train":
        words = [*words, "--steps", "2000", "--matches", "1"]
        if "--resume" not in words:
            words += ["--hands", "256"]
    if command == "compare":
        words = [*words, "--steps", "500", "--hands", "64", "--seeds", "1", "--threads", "1"]
    plays = (
        "--worth" not in words
        and not (command == "bluffs" and words[-1].endswith(".jsonl"))
        and "--seat" not in words
    )
    if command in ("eval", "tournament", "bluffs") and plays:
        words = [*words, "--matches", "10"]
    names_game = {"--rules", "champion"} & set(words) or command in (
        "replay",
        "rules",
        "play",
        "quiz",
    )
    return words if names_game else [*words, "--rules", "mini"]


def run_line(words, truc):
    if words[:2] == ["truc", "serve"]:  # it would never end, and has tests of its own
        parser = argparse.ArgumentParser()
        serve.arguments(parser)
        parser.parse_args(words[2:])
    elif words[0] in ("truc", ".venv/bin/truc", "torchrun"):
        rest = (
            ["train", *words[words.index("train.py") + 1 :]] if "train.py" in words else words[1:]
        )
        result = truc(*shrunk(rest))
        assert result.status == 0, result.err
    else:
        assert words[0] == "make", "a sample that no test runs"
        subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_the_samples_run(page, truc, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n"))
    Path("configs").symlink_to(ROOT / "configs")
    names = {"__name__": "__main__"}
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, code in blocks:
        if language == "python":
            if "openspiel" in code and not importlib.util.find_spec("pyspiel"):
                continue  # an extra
            if code.startswith("# mine.py"):  # for the commands that follow to import
                Path("mine.py").write_text(code)
                monkeypatch.setattr(sys, "path", list(sys.path))
                monkeypatch.delitem(sys.modules, "mine", raising=False)
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(shlex.split(line, comments=True), truc)
        elif language == "toml":  # its first line names it, for a later sample to use
            Path(code.split()[1]).write_text(code)
        elif language == "json":
            Path("sample.jsonl").write_text(code)
            assert truc("replay", "sample.jsonl").status == 0
        else:
            assert language in ("text", "pycon")  # the latter are the docstrings' own doctests


def test_the_tables_of_options_and_fields_are_whole_and_current():
    rules, environment = (
        (ROOT / f"docs/reference/{name}.md").read_text(encoding="utf-8")
        for name in ("rules", "observations")
    )
    assert [option for option in OPTIONS if f"| `{option}` |" not in rules] == []
    for name, columns in layout(Rules()).columns.items():
        where = f"{columns.start}:{columns.stop}" if columns.stop > columns.start else "-"
        assert f"| `{name}` | {where} |" in environment
