"""A fingerprint changes with all that can change a result, and with nothing else."""

import argparse
import functools
import importlib
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import truc_agents
from truc_agents.policies.scripted import bluffer
from truc_agents.work.fingerprints import fingerprint, fingerprinted

FILES = {
    "fp_mine.py": """
import argparse, dataclasses, functools, logging, random
import fp_helper
from fp_helper import Base

args, log = argparse.Namespace(rate=0.25, resume=False), logging.getLogger()
NAMES, rng = {"a", "b", "c"}, random.Random()

@dataclasses.dataclass
class Agent(Base):
    size: int = 16

    def act(self, bias=0.5):
        from fp_late import LATE
        log.info("%s", rng.random())  # a comment
        return [fp_helper.used(n) for n in NAMES], self.cached(), args.rate, LATE

    @staticmethod
    @functools.cache
    def cached():
        return 7

def unrelated():
    return "unrelated"
""",
    "fp_helper.py": """
class Base:
    @property
    def inherited(self):
        return "inherited"

def used(name):
    return name + "used"

def spare():
    return "spare"
""",
    "fp_late.py": "LATE = 11",
}


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Gives the fingerprint of the agent in FILES, after an edit."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("fp_mine").Agent())
        finally:
            for name in FILES:
                sys.modules.pop(name.removesuffix(".py"), None)

    return load


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 16", "= 17"),
        ("bias=0.5", "bias=0.6"),
        ("rate=0.25", "rate=0.5"),
        ('"c"}', '"d"}'),
        ("return 7", "return 8"),
        ('"inherited"', '"other"'),
        ('name + "used"', '"used" + name'),
        ("LATE = 11", "LATE = 12"),
    ],
)
def test_an_edit_to_anything_that_the_code_uses_counts(loaded, old, new):
    assert loaded(old, new) != loaded()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# a comment", "# another\n"),
        ('"unrelated"', "None"),
        ('"spare"', "None"),
        ("resume=False", "resume=True"),
    ],
)
def test_no_other_edit_counts(loaded, old, new):
    assert loaded(old, new) == loaded()


def test_another_process_finds_the_same(loaded, tmp_path):
    ours = loaded(), fingerprint(truc_agents.load("champion", "mini"))
    code = (
        "import fp_mine, truc_agents; from truc_agents.work.fingerprints import fingerprint as f;"
    )
    code += "print(f(fp_mine.Agent()), f(truc_agents.load('champion', 'mini')))"
    env = os.environ | {"PYTHONHASHSEED": "7"}
    theirs = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    assert tuple(theirs.split()) == ours


def network(number):
    layer = torch.nn.Linear(1, 1, bias=False, dtype=torch.bfloat16)
    torch.nn.init.constant_(layer.weight, number)
    layer.register_forward_hook(print)
    return torch.nn.Sequential(layer)


@pytest.mark.parametrize(
    "make",
    [
        lambda number: lambda: number,
        lambda number: functools.partial(max, number),
        lambda number: {"table": np.full(5000, 1.0) + (np.arange(5000) == 2500) * number},
        lambda number: truc_agents.load(f"bluffer:0.{number}"),
        lambda number: truc_agents.text_agent(lambda prompt: f"[{number}]"),
        lambda number: argparse.Action([], "rate", default=number),  # a library's callable
        lambda number: torch.tensor([0, number]).to_sparse(),
        lambda number: [bluffer, network, (bluffer, network)[number - 1]],
        network,
        lambda number: torch.compile(network(number), backend="eager"),
    ],
)
@pytest.mark.slow
def test_settings_and_weights_count_wherever_they_are_held(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_what_changes_by_use_makes_no_other_thing():
    calls = []

    def hook():
        calls.append(1)

    with fingerprinted(hook) as before:
        hook()
    assert fingerprint(hook) == before["fingerprint"]
