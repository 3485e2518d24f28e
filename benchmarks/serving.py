"""How long `truc serve` takes to answer a move, with many tables at once.

python benchmarks/serving.py [TABLES]

Each table makes a move about every second, which is faster than a person plays.
"""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from measure import TRUC, header, row

MOVES = 15


def request(connection, path, body=None):
    headers = {"Content-Type": "application/json"}
    connection.request(
        "POST" if body else "GET", f"/api/{path}", body and json.dumps(body), headers
    )
    response = connection.getresponse()
    answer = json.loads(response.read())
    assert response.status < 300, answer
    return None if response.status == 202 else answer


def play(host, game, seed, pause):
    """The seconds that each move took, until the agents had answered and it was ours again."""
    rng, connection = np.random.default_rng(seed), http.client.HTTPConnection(host)
    times, state = [], {"over": True}
    while len(times) < MOVES:
        time.sleep(2 * pause * rng.random())
        if state["over"]:
            table = request(connection, "tables", {"game": game, "opponent": "champion"})["id"]
            path, state = f"tables/{table}", None
        else:
            move = {
                "move": rng.choice(state["frames"][-1]["legal_moves"][1:]),
                "version": state["version"],
            }
            start = time.perf_counter()
            state = request(connection, f"{path}/moves", move)
            while state is None:
                state = request(connection, path)
            times.append(time.perf_counter() - start)
        while state is None:
            state = request(connection, path)
    return times


def main(tables: int = 50) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [TRUC, "serve", "--port", "0", "--out", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(server.stdout.readline().split("/")[2], tables)
            finally:
                server.terminate()


def measure(host: str, tables: int) -> None:
    header("milliseconds a move", "tables", "median", "99th percentile", "slowest")
    for game in "catalan", "argentine":
        play(host, game, 0, 0)  # which compiles
        for count, pause in (1, 0), (tables, 1):
            with ThreadPoolExecutor(count) as pool:
                jobs = [pool.submit(play, host, game, seed, pause) for seed in range(count)]
            times = 1000 * np.concatenate([job.result() for job in jobs])
            row(game, count, *(f"{each:.0f}" for each in np.percentile(times, [50, 99, 100])))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
