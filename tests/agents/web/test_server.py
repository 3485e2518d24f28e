"""The server, by the requests that the page makes and by some that it never would."""

import http.client
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import truc_agents
from support import HANDS
from truc_env import RAISE, Game, records
from truc_env.policy import ask

RECORD = {"rules": "catalan", "dealer": 1, "hands": HANDS, "points": [0, 1]}
RECORD["moves"] = [[0, "4b"], [1, "raise"], [0, "fold"]]


class Client:
    def __init__(self, address):
        self.host = address.removeprefix("http://")

    def send(self, path, body=None, **headers):
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        connection = http.client.HTTPConnection(self.host)
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
        connection.close()
        return response.status, text

    def get(self, path):
        while (answer := self.send(f"/api/{path}"))[0] == 202:
            pass
        assert answer[0] == 200, answer
        return json.loads(answer[1])

    def deal(self, **seating):
        status, text = self.send("/api/tables", {"game": "mini", "opponent": "bluffer"} | seating)
        assert status == 201, text
        return f"tables/{json.loads(text)['id']}"

    def move(self, table, state, move=None):
        made = {"move": move or state["frames"][-1]["legal_moves"][-1], "version": state["version"]}
        assert self.send(f"/api/{table}/moves", made)[0] in (200, 202)
        return self.get(f"{table}?since={state['version']}&hints=true")


@pytest.fixture
def client(site):
    return Client(site[0])


def cards_in(data):
    return set(re.findall(r"(?<![A-Za-z0-9])[A2-7SCRJQK][ocebdsh](?![a-z])", json.dumps(data))) - {
        "As"
    }


@pytest.mark.parametrize(
    "seating",
    [
        {"game": "catalan"},
        {"game": "paulista", "partner": "caller"},
        {"game": "argentine", "players": 6, "gestures": True},
    ],
    ids=lambda seating: seating["game"],
)
def test_no_response_has_a_card_that_the_seat_has_not_seen(client, site, seating, rng):
    table = client.deal(**seating)
    states = [client.get(f"{table}?hints=true")]
    assert client.send(f"/api/{table}/records")[0] == 409
    while states[-1]["hands"] < 3 and not states[-1]["over"]:
        legal = states[-1]["frames"][-1]["legal_moves"]
        states.append(client.move(table, states[-1], str(rng.choice(legal[1:]))))
    review = client.get(f"{table}/review?judge=honest")
    assert review.pop("game") == states[0].pop("game")  # which is the same for every deal
    stored = json.loads((site[1] / f"{table[7:]}.json").read_text())
    assert str(stored["seed"]) not in json.dumps([states, review])

    game, seen = Game(**{**stored["rules"], "seed": stored["seed"]}), []
    for move in [None, *stored["moves"]]:  # what seat 0 has seen, at each frame
        if move:
            game.play(move)
        ended = [game.last_hand] if move and not game.hand.moves else []
        for hand in *ended, game.hand:
            cards = {m for _, m in hand.moves} | {hand.turned, *hand.dealt[0]}
            seen.append(cards | set(hand.dealt[2] if hand.open_sides[0] else ()))
    frames = [frame for state in states for frame in state.pop("frames")]
    steps = [step for hand in review.pop("hands") for step in hand["steps"]]
    for known, part in [
        *zip(seen[::-1], frames[::-1], strict=False),
        *zip(seen, steps, strict=False),
    ]:
        trumps = part.get("frame", part).pop("trumps")  # named by the rules, wherever they lie
        if seating.get("gestures"):
            part.get("frame", part).pop("moves")  # a gesture's label is the card that it stands for
        assert cards_in(part) <= known, trumps
        assert cards_in(part) or not part.get("frame", part)["hands"][0]
    for state in states:
        assert cards_in(state) <= seen[state["version"] - 1]
    assert cards_in(review) == set()


def test_a_move_is_played_once_however_often_it_is_sent(client):
    table = client.deal(game="catalan", opponent="caller")
    state = client.get(table)
    made = {"move": "fold", "version": state["version"]}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: client.send(f"/api/{table}/moves", made)[0], range(6)))
    assert answers.count(409) == 5
    assert client.get(table)["hands"] == 1


def test_a_match_outlasts_the_server_and_its_records_are_whole(serving, tmp_path):
    with serving(tmp_path) as address:
        client = Client(address)
        table = client.deal(game="catalan", opponent="adaptive")
        client.move(table, client.move(table, client.get(table), "fold"))
        before = client.get(table)
    with serving(tmp_path) as address:
        client = Client(address)
        state = client.get(table)
        assert state == before
        while not state["over"]:
            state = client.move(table, state)
        (tmp_path / "mine.jsonl").write_text(client.send(f"/api/{table}/records")[1])
    assert [each.error for each in records.replay(tmp_path / "mine.jsonl")] == [None] * state[
        "hands"
    ]
    assert truc_agents.bluffs(tmp_path / "mine.jsonl", seat=0).hands == state["hands"]


def test_slow_work_tells_its_progress_and_blocks_no_table(client, monkeypatch):
    from truc_agents.progress import progress_bar
    from truc_agents.web import app

    done = threading.Event()

    def slow(*args):
        with progress_bar("solving") as report:
            report(0.25)
            done.wait()
        return {}

    monkeypatch.setattr(app, "explore", slow)
    path, table = "explore?game=put&agent=maniac", client.deal()
    while json.loads((answer := client.send(f"/api/{path}"))[1]) != {
        "done": 0.25,
        "text": "solving",
    }:
        assert answer[0] == 202
    assert client.move(table, client.get(table))["frames"]
    done.set()
    assert client.get(path) == {}


def test_a_review_of_an_upload_is_that_of_the_command(client, tmp_path):
    truc_agents.duel("maniac", "honest", "mini", 6, episode="hand", record=tmp_path / "h")
    data = b"\xef\xbb\xbf" + (tmp_path / "h").read_bytes().replace(b"\n", b"\r\n\r\n")
    name = json.loads(client.send("/api/uploads", data)[1])["id"]
    hands = client.get(f"uploads/{name}/review?side=a&episode=hand&judge=equilibrium")["hands"]
    review = truc_agents.review(tmp_path / "h", side="a", episode="hand")
    for name, figure in ("loss", review.loss_per_hand), ("luck", review.luck.value):
        assert np.mean([hand[name] for hand in hands]) == pytest.approx(figure)


def test_the_grid_and_the_ranges_are_the_agents_own(client):
    found = client.get("explore?game=catalan&agent=champion&leader=3&dealer=5&moves=4")
    game = Game(dealer=1, score=[3, 5], hands=HANDS)
    game.play("4b")
    (cell,) = (cell for cell in found["cells"] if cell["key"] == [3, 8, 8])
    assert cell["mix"]["raise"] == pytest.approx(
        ask(truc_agents.load("champion"), game.view())[0, RAISE], abs=1e-3
    )
    assert (len(found["cells"]), sum(move["share"] for move in found["moves"])) == (
        220,
        pytest.approx(1),
    )
    weak = client.get("explore?game=catalan&agent=honest&moves=raise")["ranges"][0]
    tables = truc_agents.bluffs("honest", matches=20_000, episode="hand").decisions.query(
        "move == 0"
    )
    assert weak["left"] == pytest.approx((tables.action == "raise").mean(), abs=0.015)


@pytest.mark.parametrize(
    "position",
    [
        "game=paulista&turned=7&leader=11&moves=accept,4,5,6,K,down:A",
        "game=argentine&players=6&moves=envit,accept,Ae&said=33",
        "game=valencian&moves=4o,envit",
        "game=mini&moves=A,2,3,2",
        "game=mini&moves=A,2,A,3,2,raise",
    ],
)
def test_any_line_can_be_explored(client, position):
    found = client.get(f"explore?agent=bluffer&{position}")
    for cell in found.get("cells", []) + found.get("counts", []):
        assert sum(cell["mix"].values()) == pytest.approx(1, abs=0.01)
    assert all(np.isfinite(each["holds"]).all() for each in found["ranges"])


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "cause"),
    [
        ("/api/games", None, {"Host": "other.example"}, 400, "Host"),
        ("/api/games", None, {"Sec-Fetch-Site": "cross-site"}, 403, "other sites"),
        (
            "/api/tables",
            {"game": "mini", "opponent": "honest"},
            {"Origin": "http://other.example"},
            403,
            "other sites",
        ),
        ("/api/tables", {"game": "mini", "opponent": "support:Quirky"}, {}, 400, "unknown agent"),
        (
            "/api/tables",
            {"game": "configs/default.toml", "opponent": "honest"},
            {},
            400,
            "unknown game",
        ),
        ("/api/tables", {"game": "mini", "opponent": "honest", "players": 6}, {}, 400, "needs 18"),
        ("/api/tables", {"game": "mini", "opponent": "honest", "seed": 1}, {}, 422, "seed"),
        ("/api/tables", "[", {"Content-Type": "application/json"}, 422, "JSON"),
        ("/api/tables/nothing", None, {}, 404, "no such table"),
        ("/api/uploads", "", {"Content-Length": "1000001"}, 413, "1,000,000 bytes"),
        ("/api/uploads", json.dumps(RECORD | {"points": [1, 0]}), {}, 400, "the file: line 1"),
        ("/api/uploads", f"{json.dumps(RECORD)}\n" * 201, {}, 400, "200 hands"),
        ("/api/explore?game=mini&agent=honest&moves=accept", None, {}, 400, "no raise waits"),
        ("/api/explore?game=mini&agent=honest&leader=4", None, {}, 400, "score"),
        ("/api/explore?game=mini&agent=honest&checkpoint=1", None, {}, 400, "no checkpoint"),
        ("/cards/oceb/wrong.png", None, {}, 404, "no such card"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_cause(client, path, body, headers, status, cause):
    while (answer := client.send(path, body, **headers))[0] == 202:
        pass
    assert (answer[0], cause in json.loads(answer[1])["error"]) == (status, True)


def test_the_command_says_when_its_port_is_taken(truc, site):
    result = truc("serve", "--port", site[0].rpartition(":")[2], "--out", "tables")
    assert (result.status, "Try --port" in result.err) == (2, True)
