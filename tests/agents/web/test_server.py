"""The server, by the requests that the page makes and by some that it never would."""

import http.client
import json
import math
import mimetypes
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import truc_agents
from support import HANDS
from truc_agents.web.words import deck_words
from truc_env import RAISE, Game, records
from truc_env.agents.policy import ask
from truc_env.rules.customs import code

RECORD = {"rules": "catalan", "dealer": 1, "hands": HANDS, "points": [0, 1]}
RECORD["moves"] = [[0, "4b"], [1, "raise"], [0, "fold"]]

ENVIT = "/api/explore?game=argentine&agent=honest&moves=envit,accept"


def two_records(**changes):
    return f"{json.dumps(RECORD)}\n{json.dumps(RECORD | changes)}"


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
        return self.get(f"{table}?since={state['version']}")


@pytest.fixture
def client(site):
    return Client(site[0])


def cards_in(data, rules):
    """By their codes, or in words."""
    names = {name: card for card, words in deck_words(rules).items() for name in (card, words)}
    found = re.findall(r"\b(\w+ of \w+|\w\w)\b", json.dumps(data))
    return {names[name] for name in found if name in names}


@pytest.mark.parametrize(
    "seating",
    [
        {"game": "catalan"},
        {"game": "paulista", "partner": "caller"},
        {"game": "argentine", "players": 6, "gestures": True},
    ],
    ids=lambda seating: seating["game"],
)
@pytest.mark.slow
def test_no_response_has_a_card_that_the_seat_has_not_seen(client, site, seating, rng):
    table = client.deal(**seating)
    states = [client.get(f"{table}")]
    assert client.send(f"/api/{table}/records")[0] == 409
    while states[-1]["hands"] < 3 and not states[-1]["over"]:
        legal = states[-1]["frames"][-1]["legal_moves"]
        states.append(client.move(table, states[-1], str(rng.choice(legal[1:]))))
    review = client.get(f"{table}/review?judge=caller")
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
    steps = [step for hand in review.pop("hands") for step in hand]
    gestures = {each.meaning for each in code(game.rules)}  # they name cards, truly or not
    for known, part in [
        *zip(seen[::-1], frames[::-1], strict=False),
        *zip(seen, steps, strict=False),
    ]:
        part.get("frame", part).pop("trumps")  # named by the rules, wherever they lie
        assert cards_in(part, game.rules) <= known | gestures
        assert cards_in(part, game.rules) or not part.get("frame", part)["hands"][0]
    for state in states:
        assert cards_in(state, game.rules) <= seen[state["version"] - 1] | gestures
    assert cards_in(review, game.rules) == set()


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
    from truc_agents.web import app
    from truc_agents.work.progress import progress_bar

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
    found = client.get(f"uploads/{name}/review?player=a&judge=equilibrium")
    review = truc_agents.review(tmp_path / "h", side="a")
    for name, figure in ("loss", review.loss_per_hand), ("luck", review.luck.value):
        assert found[name]["value"] / review.hands == pytest.approx(figure)


@pytest.mark.slow
def test_a_match_has_one_review_at_the_table_and_uploaded_in_any_order(client):
    table = client.deal(game="mini", opponent="caller")
    state = client.get(table)
    while not state["over"]:
        state = client.move(table, state)
    lines = client.send(f"/api/{table}/records")[1].splitlines()
    name = json.loads(client.send("/api/uploads", "\n".join(lines[::-1]))[1])["id"]
    own, sent = client.get(f"{table}/review"), client.get(f"uploads/{name}/review")
    for found in own, sent:
        found["hands"] = [[step.get("decision") for step in hand] for hand in found["hands"]]
        del found["names"], found["players"]
    assert len(lines) > 1
    assert own == sent | {"resigned": False}
    total = own["before"][0]["value"] + own["luck"]["value"] + own["play"]["value"]
    assert total == pytest.approx(1 - state["winner"], abs=1e-6)
    costs = [o["cost"] for hand in own["hands"] for d in hand if d for o in d["options"]]
    assert all(cost["margin"] for cost in costs if cost["value"])
    other = client.get(f"uploads/{name}/review?player=1")
    for ours, theirs in zip(own["before"], other["before"], strict=True):
        assert ours["value"] + theirs["value"] == pytest.approx(1)


@pytest.mark.slow
def test_the_costs_of_a_difference_add_up_to_what_the_agent_loses(client):
    """One point from the end a hand is the match, so a duel of single hands measures it too."""
    found = client.get("costs?game=mini&agent=random&other=honest&leader=3&dealer=3")
    duel = truc_agents.duel("random", "honest", "mini", 40_000, target=1)
    assert found["total"]["value"] == pytest.approx(0.5 - duel.win_rate, abs=0.012)
    assert 0 < found["total"]["margin"] < 0.01
    listed = sum(position["cost"]["value"] for position in found["positions"])
    assert 0.5 < listed / found["total"]["value"] < 1.1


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
    assert weak["reach"] == pytest.approx((tables.action == "raise").mean(), abs=0.015)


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
    assert found["cut"] is None
    for cell in found.get("cells", []) + found.get("counts", []):
        assert sum(cell["mix"].values()) == pytest.approx(np.sign(cell["reach"]), abs=0.02)
    assert all(np.isfinite(each["holds"]).all() for each in found["ranges"] if each["reach"])


def test_a_seat_gets_here_as_often_as_its_cells_do(client):
    found = client.get("explore?game=mini&agent=bluffer&moves=raise,accept")
    deals = [
        math.prod(math.comb(4, cell["key"].count(rank)) for rank in range(3))
        for cell in found["cells"]
    ]
    reach = np.average([cell["reach"] for cell in found["cells"]], weights=deals)
    assert 0 < found["ranges"][0]["reach"] == pytest.approx(reach) != 1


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
        ("/api/uploads", json.dumps(RECORD | {"points": [1, 0]}), {}, 400, "on line 1 does"),
        ("/api/uploads", "name,points\nAnna,3", {}, 400, "holds no records"),
        ("/api/uploads", b"\x89PNG\xff", {}, 400, "holds no records"),
        ("/api/uploads", "", {}, 400, "holds no records"),
        ("/api/uploads", two_records(rules="paulista"), {}, 400, "line 2 does not follow"),
        ("/api/uploads", two_records(options={"target": 9}), {}, 400, "several games"),
        ("/api/uploads", two_records(episode="match"), {}, 409, "both matches and single"),
        ("/api/uploads", json.dumps(RECORD) + '\n{"rul', {}, 400, "line 2 of that file is cut"),
        ("/api/uploads", f"{json.dumps(RECORD)}\n" * 201, {}, 400, "200 hands"),
        (f"{ENVIT}&said=15", None, {}, 400, "no hand of argentine has a count of 15"),
        (f"{ENVIT}&said=27,20", None, {}, 400, "says a better one"),
        (f"{ENVIT},7o&said=3", None, {}, 400, "no hand has the count"),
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


def test_a_runs_new_checkpoint_is_offered_at_once(client, monkeypatch):
    from truc_agents.web import roster

    client.get("game?game=mini")
    monkeypatch.setattr(roster, "checkpoints_of", lambda run: [run / "007.safetensors"])
    assert [7] in client.get("game?game=mini")["checkpoints"].values()


def test_scripts_and_styles_have_their_types_whatever_the_system_says(serving, tmp_path):
    for suffix in ".js", ".css":
        mimetypes.add_type("text/plain", suffix)
    with serving(tmp_path) as address:
        connection = http.client.HTTPConnection(Client(address).host)
        for path, wanted in ("/js/main.js", "text/javascript"), ("/css/page.css", "text/css"):
            connection.request("HEAD", path)
            with connection.getresponse() as response:
                assert response.headers.get_content_type() == wanted
        connection.close()


def test_the_command_says_when_its_port_is_taken(truc, site):
    result = truc("serve", "--port", site[0].rpartition(":")[2], "--out", "tables")
    assert (result.status, "Try --port" in result.err) == (2, True)
