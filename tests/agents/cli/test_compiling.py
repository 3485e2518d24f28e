import sys

import numba

from truc_agents.cli import rules


def test_a_terminal_is_told_once_that_a_command_compiles(truc, monkeypatch):
    def run(args):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        for _ in range(2):
            numba.njit(lambda: 1)()

    monkeypatch.setattr(rules, "run", run)
    assert truc("rules").err == "truc rules: compiling, which is done only once.\n"
