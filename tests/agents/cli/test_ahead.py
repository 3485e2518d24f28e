import json
import subprocess
import sys
from contextlib import nullcontext

import psutil
import pytest

from truc_agents.cli import ahead

# What each function was compiled for, or loaded for, in a process of its own.
SIGNATURES = """
import gc, json, sys
from truc_agents.cli import ahead, main
from truc_env.engine.parts import Function

ahead.core_count = lambda: 1
{code}
functions = [each for each in gc.get_objects() if type(each) is Function]
found = [f"{{f.__module__}}.{{f.__name__}}{{types}}" for f in functions for types in f.signatures]
print(json.dumps([found, "torch._dynamo" in sys.modules]))
"""


def used_by(code, folder):
    command = [sys.executable, "-c", SIGNATURES.format(code=code)]
    output = subprocess.check_output(command, cwd=folder, text=True)
    signatures, imports_compiler = json.loads(output.splitlines()[-1])
    assert not imports_compiler  # torch's, which takes seconds
    return set(signatures)


@pytest.mark.parametrize(
    "command", ["eval champion honest --matches 2", "train --steps 1 --matches 1 --out run"]
)
def test_the_helper_compiles_only_what_the_command_needs(tmp_path, command):
    helped = used_by(f"ahead.call_kernels({command.startswith('train')})", tmp_path)
    assert len(helped) >= 3
    assert helped <= used_by(f"assert not main({command.split()})", tmp_path)


@pytest.mark.parametrize(
    ("cores", "cold", "count"), [(1, True, 0), (2, False, 0), (2, True, 1), (16, True, 1)]
)
def test_a_helper_starts_only_with_a_spare_core_and_work_to_do(monkeypatch, cores, cold, count):
    asked = []
    monkeypatch.setattr(ahead, "core_count", lambda: cores)
    monkeypatch.setattr(ahead, "awaits_compiling", lambda _: cold)
    monkeypatch.setattr(ahead, "helpers", lambda _, each: nullcontext(asked.extend(each) or []))
    with ahead.compiling_ahead(trains=True):
        assert len(asked) == count


def test_a_command_that_fails_ends_its_helper_quietly(monkeypatch, capfd):
    monkeypatch.setattr(ahead, "core_count", lambda: 2)
    monkeypatch.setattr(ahead, "awaits_compiling", lambda _: True)
    with pytest.raises(KeyError), ahead.compiling_ahead(trains=True):
        (helper,) = (p for p in psutil.Process().children() if ahead.__name__ in p.cmdline())
        raise KeyError
    assert not helper.is_running()
    assert capfd.readouterr() == ("", "")
