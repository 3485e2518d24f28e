import socket
import threading
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="session")
def serving(mini_run):
    """Starts a server on a folder, with a run named on its command line, and gives its address."""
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

    return serve


@pytest.fixture(scope="session")
def site(serving, tmp_path_factory):
    """A server's address and its folder."""
    folder = tmp_path_factory.mktemp("tables")
    with serving(folder) as address:
        yield address, folder
