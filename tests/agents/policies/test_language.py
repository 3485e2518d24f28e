"""Language models: behind a server that the test starts, and a tiny one with random weights."""

import csv
import http.server
import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import truc_agents
from support import random_views, wait_for
from truc_env import Rules, TrucError
from truc_env.policy import ask

KEY = "sk-test-0123456789abcdef"
DUEL = "eval", "llm:m,retries=1", "honest", "--rules", "mini", "--matches", 6, "--json"


def last_move(prompt):
    return re.findall(r"\[[^]]+\]", prompt)[-1]


class Handler(http.server.BaseHTTPRequestHandler):
    """Plays the last move offered, unless the server's `fault(number)` gives something else."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.asked.append(asked)
            number = len(self.server.asked)
        assert (self.path, self.headers["Authorization"]) == (
            "/v1/chat/completions",
            f"Bearer {KEY}",
        )
        status, body = self.server.fault(number) or (200, None)
        if body is None:
            body = completion(f"Reason. {last_move(asked['messages'][0]['content'])}")
            self.server.answered.append(asked["seed"])
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


def completion(text):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


def error(status, message):
    return status, {"error": {"message": message, "type": "error", "param": None, "code": None}}


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.answered, served.lock = [], [], threading.Lock()
        served.fault = served.handle_error = lambda *args: None
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{served.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield served
        served.shutdown()


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_fault_changes_nothing(truc, server, status):
    clean = truc(*DUEL).json
    count = len(server.asked)
    assert clean["replies"] == {DUEL[1]: {"decisions": count, "unreadable": 0, "defaulted": 0}}
    server.fault = lambda number: error(status, "Later.") if number == count + 1 else None
    assert truc(*DUEL).json == clean
    assert len(server.asked) == 2 * count + 1


@pytest.mark.parametrize("body", [completion(None), completion(""), {"choices": []}])
def test_empty_replies_are_counted_and_replaced(truc, server, body):
    server.fault = lambda number: (200, body)
    (counts,) = truc(*DUEL).json["replies"].values()
    assert counts["unreadable"] == 2 * counts["defaulted"] == len(server.asked)
    assert counts["defaulted"] == counts["decisions"] > 0


@pytest.mark.parametrize(
    ("fault", "tries", "cause"),
    [
        (lambda: error(401, f"Incorrect API key provided: {KEY}"), 1, "Incorrect API key"),
        (lambda: error(429, "Rate limit reached"), 2, "Rate limit"),
        (lambda: (200, ["something", "else"]), 1, "not a chat completion"),
        (lambda: time.sleep(1), 2, "timed out"),
    ],
)
def test_a_lasting_fault_is_named_and_the_key_is_not(truc, server, caplog, fault, tries, cause):
    server.fault = lambda number: fault()
    agent = f"llm:m,retries=1,concurrency=1,timeout={0.3 if cause == 'timed out' else 60}"
    result = truc("eval", agent, "honest", "--matches", 2, "--out", "duel")
    assert (result.status, len(server.asked)) == (2, tries)
    assert cause in result.err
    written = "".join(path.read_text() for path in Path("duel").iterdir())
    assert KEY not in result.out + result.err + caplog.text + written


def test_requests_are_made_at_once(truc, server):
    together = threading.Barrier(3, timeout=60)
    server.fault = lambda number: None if number > 3 or together.wait() >= 0 else 1 / 0
    assert truc("eval", "llm:m,concurrency=3,retries=0", "caller", "--matches", 12).status == 0


def test_a_duel_goes_on_after_a_failure_and_asks_nothing_twice(truc, server):
    clean = truc(*DUEL, "--out", "clean").json
    seeds, server.answered = sorted(server.answered), []
    server.fault = lambda number: error(500, "Down.") if len(server.answered) >= 15 else None
    assert truc(*DUEL, "--out", "duel").status == 2
    server.fault = lambda number: None
    assert truc(*DUEL, "--out", "duel").json == clean
    assert sorted(server.answered) == seeds
    assert Path("duel/hands.jsonl").read_text() == Path("clean/hands.jsonl").read_text()
    assert "was made with seed 0" in truc(*DUEL, "--out", "duel", "--seed", 1).err


@pytest.mark.slow
def test_a_duel_goes_on_after_a_kill(truc, server):
    words = "eval", "llm:m,concurrency=1", *map(str, DUEL[2:])
    clean, killed = truc(*words).json, threading.Event()
    count = len(server.asked)
    server.fault = lambda number: killed.wait() and error(500, "") if number == count + 9 else None
    with subprocess.Popen(
        [Path(sys.executable).with_name("truc"), *words, "--out", "d"]
    ) as process:
        wait_for(lambda: len(server.asked) == count + 9, process)
        process.kill()
    killed.set()
    with Path("d/answers-0.jsonl").open("a") as file:
        file.write('\n{"0 0 0-0  try 0": "cut sh')
    assert truc(*words, "--out", "d").json == clean
    assert len(server.answered) == 2 * count


def test_any_slow_agent_is_spared_its_old_questions(tmp_path):
    class Slow:
        asked = 0

        def probabilities(self, views):
            self.asked += len(views)
            return truc_agents.load("bluffer").probabilities(views)

    agent = Slow()
    first = truc_agents.duel(agent, "honest", "mini", 300, out=tmp_path)
    asked, agent.asked = agent.asked, 0
    assert truc_agents.duel(agent, "honest", "mini", 300, out=tmp_path) == first
    assert (asked > 0, agent.asked) == (True, 0)
    assert first == truc_agents.duel("bluffer", "honest", "mini", 300)


def test_replies_stay_text_in_every_report(truc, mini_hand):
    nasty = "=1+1 <script>alert(1)</script> \x1b[2J"
    agent = truc_agents.text_agent(
        lambda prompt: f"{nasty} {'[raise]' if '[raise]' in prompt else last_move(prompt)}", "hand"
    )
    duel = truc_agents.duel(
        agent, mini_hand.folder, matches=60, episode="hand", out="duel", low_variance=True
    )
    assert duel.luck_removed == "exact values"
    hands, judge = "duel/hands.jsonl", ("--judge", mini_hand.folder, "--episode", "hand")
    printed = truc("bluffs", hands, "--csv", "b.csv", "--report", "b.html").out
    printed += truc("review", hands, "--side", "a", *judge, "--report", "r.html").out
    assert printed.count(f"made {duel.replies['Speaker'].decisions} decisions in text") == 2
    assert "<script>" in printed
    assert "\x1b" not in printed
    for page in "b.html", "r.html":
        assert "=1+1 &lt;script&gt;" in Path(page).read_text()
        assert "<script>" not in Path(page).read_text()
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["reply"][:5] for row in csv.DictReader(file)} == {"'=1+1", ""}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("llm:", "name a model"),
        ("llm:m,token=5", "tokens"),
        ("llm:m,tokens=many", "tokens=NUMBER"),
        ("llm:m,retries=2", "is for a server"),
        ("llm-scores:m,tokens=2", "makes none"),
    ],
)
def test_a_bad_name_gets_its_cause(name, cause, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(TrucError, match=cause):
        truc_agents.load(name)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A model's folder, and the model and its tokenizer as `transformers` has them."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("model")
    import tokenizers
    import torch

    from truc_env.render.manual import manual

    words = tokenizers.ByteLevelBPETokenizer()
    words.train_from_iterator(
        [manual(Rules.load("mini"), "hand")], min_frequency=1, special_tokens=["<e>"]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, eos_token="<e>"
    )
    shape = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), eos_token_id=0, initializer_range=0.5, **shape
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.LlamaForCausalLM(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, model, tokenizer


def test_a_local_model_replies_as_generate_does(tiny, tmp_path, monkeypatch):
    from truc_env import records
    from truc_env.render.prompts import prompt
    from truc_env.views.seat import seat_view

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    (folder, model, tokenizer), path = tiny, tmp_path / "hands.jsonl"
    name = f"llm:{folder},tokens=4,temperature=0"
    truc_agents.duel(name, "bluffer", "mini", 6, episode="hand", record=path)
    checked = 0
    for replay in records.replay(path):
        said = {r["move"]: r["texts"][0] for r in json.loads(replay.text).get("replies", [])}
        for number, game in enumerate(replay.games()):
            if number in said:
                text = prompt(seat_view(game.hand, game.seat), game.rules, "hand").text
                given = tokenizer(f"{text}\nReply:\n", return_tensors="pt").input_ids
                reply = model.generate(given, max_new_tokens=4)[0, given.shape[1] :]
                assert said[number] == tokenizer.decode(reply, skip_special_tokens=True)
                checked += 1
    assert checked >= 6


def test_a_local_model_scores_the_moves_and_is_exploited_exactly(tiny):
    import torch

    from truc_agents.policies.language.speaker import prompts

    folder, model, tokenizer = tiny
    policy = truc_agents.load(f"llm-scores:{folder}", episode="hand")
    views = list(random_views("mini", tables=6, steps=3))[-1]
    for row, asked in zip(ask(policy, views), prompts(views, "hand"), strict=True):
        logits = model(torch.tensor([tokenizer.encode(f"{asked.text}\nReply:\n[")])).logits[0, -1]
        firsts = [tokenizer.encode(f"[{move}]")[1] for move in asked.moves]
        expected = logits[firsts].softmax(0).detach()
        np.testing.assert_allclose(row[list(asked.moves.values())], expected, atol=1e-4)
    small = Rules.load("mini", ranks="23", stakes=[1])
    found = truc_agents.exploit(policy, small, episode="hand")
    assert found.exact
    assert found.exploitability > 0
    with pytest.raises(TrucError, match="would ask this agent about"):
        truc_agents.exploit(policy, "catalan", episode="hand", method="exact")
