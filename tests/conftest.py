import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import settings

import truc_agents
from support import QUICK, ROOT
from truc_agents.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session", autouse=True)
def _cache_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def truc(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared_records():
    folder = ROOT.parent / "shared" / "records"
    if not folder.is_dir():
        pytest.skip("the other engines' records are not in ../shared/records")
    return folder


@pytest.fixture(scope="session")
def mini_run(tmp_path_factory):
    """A short run of `mini` with several checkpoints. Tests only read it."""
    settings = QUICK | {"steps": 12_000, "checkpoint_seconds": 0, "matches": 4}
    return truc_agents.train(out=tmp_path_factory.mktemp("run"), **settings)


@pytest.fixture(scope="session")
def mini_hand(tmp_path_factory):
    return truc_agents.solve("mini", "hand", out=tmp_path_factory.mktemp("hand"), tolerance=1e-4)


@pytest.fixture(scope="session")
def mini_match(tmp_path_factory):
    return truc_agents.solve("mini", out=tmp_path_factory.mktemp("match"), tolerance=5e-4)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
