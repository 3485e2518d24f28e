import json
import secrets
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings

import truc_agents
from support import QUICK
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


@pytest.fixture(scope="session")
def serving(mini_run):
    """Starts a server on a folder, with a run named on its command line, and gives its address.

    All its matches have one seed.
    """
    uvicorn = pytest.importorskip("uvicorn")
    from truc_agents.web.app import make_app
    from truc_agents.web.roster import Roster

    @contextmanager
    def serve(folder, port=0):
        app = make_app(Roster([str(mini_run.folder)]), folder, ["127.0.0.1"])
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        with socket.create_server(("127.0.0.1", port)) as listening:
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
            address = f"http://127.0.0.1:{listening.getsockname()[1]}"
            thread.start()
            try:
                yield address
            finally:
                server.should_exit = True
                thread.join()

    with mock.patch("truc_agents.web.tables.secrets", wraps=secrets) as chance:
        chance.randbits.return_value = 2**62
        yield serve


@pytest.fixture(scope="session")
def site(serving, tmp_path_factory):
    """A server's address and its folder."""
    folder = tmp_path_factory.mktemp("tables")
    with serving(folder) as address:
        yield address, folder
