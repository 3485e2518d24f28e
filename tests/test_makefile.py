"""Which Python `make` takes, and when it makes .venv anew. Nothing is installed."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(shutil.which("make") is None, reason="there is no make")

REAL = f'''case "$1" in -m) set -- "$@" --without-pip;; esac; exec "{sys._base_executable}" "$@"'''
OF_VERSION = f'''exec "{sys._base_executable}" -c "import sys; sys.version_info = %s; $2"'''


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in ("grep", "rm"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    (folder := tmp_path.resolve() / "my clone").mkdir()
    shutil.copy(ROOT / "Makefile", folder)
    return folder


def install(clone, name, script):
    (path := clone.parent / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def make(clone, *words):
    command = [shutil.which("make"), ".venv/pyvenv.cfg", *words]
    env = {"PATH": os.fspath(clone.parent / "bin")}
    return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)


def test_it_names_what_it_needs_or_finds_a_python_that_suits(clone):
    install(clone, "python3", OF_VERSION % "(3, 10, 9)")
    install(clone, "python", OF_VERSION % "(3, 15, 0)")
    assert "needs CPython 3.11 to 3.14" in make(clone).stderr
    install(clone, "python3.12", REAL)
    assert "with python3.12" in make(clone).stdout
    assert "Tried: python3. " in make(clone, "PYTHON=python3").stderr
    assert (clone / ".venv/bin/python").exists()


def test_it_keeps_a_sound_environment_and_replaces_a_stale_one(clone):
    def survives(clone):
        (clone / ".venv/mine").touch()
        assert make(clone).returncode == 0
        return (clone / ".venv/mine").exists()

    install(clone, "python3", REAL)
    make(clone)
    assert survives(clone)
    clone = clone.rename(clone.with_name("moved"))
    assert not survives(clone)
    (clone / ".venv/bin/python").unlink()
    assert not survives(clone)
    (packages,) = clone.glob(".venv/lib/python*")
    packages.rename(packages.with_name("python3.9"))  # as when python3 has been upgraded
    assert not survives(clone)
