"""Language models: behind a server that the test starts, and a tiny one with random weights."""

import csv
import http.server
import io
import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import truc_agents
from support import random_views, wait_for
from truc_env import Rules, TrucError, text
from truc_env.adapters.text import prompts
from truc_env.agents.policy import ask

KEY = "sk-test-0123456789abcdef"
DUEL = "eval", "llm:m,retries=1", "honest", "--rules", "mini", "--matches", 6, "--json"
HANDS = "caller", "--rules", "mini", "--episode", "hand", "--matches", 2, "--json"
BUSY = {"code": 502, "message": "The provider is overloaded."}


def last_move(prompt):
    return re.findall(r"\[[^]]+\]", prompt)[-1]


class Handler(http.server.BaseHTTPRequestHandler):
    """Plays the last move offered, unless the server's `fault(number)` gives something else."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.asked.append(asked)
            number = len(self.server.asked)
        self.server.seen.add((asked["model"], self.path, self.headers["Authorization"]))
        status, body = self.server.fault(number) or (200, None)
        if body is None:
            body = completion(f"Reason. {last_move(asked['messages'][-1]['content'])}")
            self.server.answered.append(asked.get("seed"))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


def completion(text, finish="stop", **more):
    message = {"role": "assistant", "content": text, **more}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


def error(status, message):
    return status, {"error": {"message": message, "type": "error", "param": None, "code": None}}


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.answered, served.lock = [], [], threading.Lock()
        served.seen = set()
        served.fault = served.handle_error = lambda *args: None
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{served.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "Later."),
        error(503, "Later."),
        (200, {"error": BUSY}),
        (200, {"choices": []}),
        (200, completion("[fold]", "error")),
        (200, {"choices": [completion("[fold]")["choices"][0] | {"error": BUSY}]}),
    ],
)
def test_a_passing_fault_changes_nothing(truc, server, fault):
    clean = truc("eval", "llm:m", *HANDS).json
    count = len(server.asked)
    assert clean["replies"]["llm:m"].items() >= {"decisions": count, "unreadable": 0}.items()
    server.fault = lambda number: fault if number == count + 1 else None
    assert truc("eval", "llm:m", *HANDS).json == clean
    assert len(server.asked) == 2 * count + 1
    assert server.seen == {("m", "/v1/chat/completions", f"Bearer {KEY}")}


def recorded_replies(path="hands.jsonl"):
    lines = Path(path).read_text().splitlines()
    return [entry for line in lines for entry in json.loads(line)["replies"]]


THOUGHT = "I play [fold]."
CHUNKS = [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}]


@pytest.mark.parametrize(
    "shape",
    [
        lambda move: completion(move, reasoning=THOUGHT),
        lambda move: completion(move, reasoning_content=THOUGHT, reasoning=None),
        lambda move: completion([*CHUNKS, {"type": "text", "text": move}]),
    ],
)
def test_reasoning_is_recorded_and_not_played_and_tokens_are_counted(truc, server, shape):
    usage = {"usage": {"prompt_tokens": 200, "completion_tokens": 5, "total_tokens": 230}}
    move = lambda number: last_move(server.asked[number - 1]["messages"][-1]["content"])  # noqa: E731
    server.fault = lambda number: (200, shape(move(number)) | usage)
    words = "eval", "llm:m", *HANDS, "--out", "duel"
    first = truc(*words).json
    counts, asked = first["replies"]["llm:m"], len(server.asked)
    assert counts["decisions"] == asked
    assert (counts["prompt_tokens"], counts["reply_tokens"]) == (200 * asked, 30 * asked)
    assert truc(*words).json == first  # from the kept answers
    for entry in recorded_replies("duel/hands.jsonl"):
        assert (entry["reasoning"], entry["reply_tokens"]) == ([THOUGHT], [30])
        assert "fold" not in entry["texts"][0]
    assert truc("bluffs", "duel/hands.jsonl", "--json").json["replies"]["A text agent"] == counts


@pytest.mark.parametrize(
    ("first", "counted"),
    [
        (completion(None, "length", reasoning=THOUGHT), "cut_off"),
        (completion(f"Okay. {THOUGHT} Or", "model_length"), "cut_off"),
        (completion(f"<think>{THOUGHT}</think>"), "unreadable"),
        (completion(THOUGHT, "content_filter"), "unreadable"),
        ({"choices": [{"finish_reason": "content_filter: OTHER"}]}, "unreadable"),
    ],
)
def test_a_reply_with_no_answer_is_counted_as_what_it_is(truc, server, first, counted):
    server.fault = lambda number: (200, first) if number == 1 else None
    counts = truc("eval", "llm:m", *HANDS).json["replies"]["llm:m"]
    assert counts.pop("decisions") == len(server.asked) - 1
    assert {name: count for name, count in counts.items() if count} == {counted: 1}


@pytest.mark.parametrize(
    ("status", "refused", "sent"),
    [
        (400, [], {"seed", "max_tokens"}),
        (400, ["max_tokens"], {"seed", "max_completion_tokens"}),
        (422, ["seed", "max_completion_tokens"], {"random_seed", "max_tokens"}),
        (400, ["seed", "random_seed"], {"max_tokens"}),
    ],
)
def test_a_request_takes_the_names_that_its_server_accepts(truc, server, status, refused, sent):
    def fault(number):
        unknown = [name for name in refused if name in server.asked[number - 1]]
        return error(status, f"Unknown name {unknown}") if unknown else None

    server.fault = fault
    assert truc("eval", "llm:m,tokens=20,concurrency=1", *HANDS).status == 0
    assert server.asked[-1].keys() == {"model", "messages", *sent}
    assert len(server.asked) - len(server.answered) <= len(refused)


def test_two_servers_meet_and_each_gets_only_its_own_key_and_settings(truc, server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-key-0123")
    here = f"http://127.0.0.1:{server.server_port}"
    first = f'llm:a,url={here}/a?v=1,key=OTHER_KEY,system="Be bold, very.", effort=low'
    second = f'llm:b,extra={{"top_p": 0.5, "stop": ["x"]}},url={here}/b'
    result = truc("eval", first, second, *HANDS[1:], "--out", "duel")
    assert server.seen == {
        ("a", "/a/chat/completions?v=1", "Bearer other-key-0123"),
        ("b", "/b/chat/completions", "Bearer no-key"),
    }
    a, b = ({asked["model"]: asked for asked in server.asked}[model] for model in "ab")
    assert a["messages"][0] == {"role": "system", "content": "Be bold, very."}
    assert (a["reasoning_effort"], b["top_p"], b["stop"], len(b["messages"])) == (
        "low",
        0.5,
        ["x"],
        1,
    )
    written = "".join(path.read_text() for path in Path("duel").iterdir())
    assert "other-key" not in result.out + written
    again = truc("eval", first.replace("low", "high"), second, *HANDS[1:], "--out", "duel")
    assert again.status == 2


@pytest.mark.parametrize(
    ("fault", "tries", "cause"),
    [
        (lambda: error(401, f"Incorrect API key provided: {KEY}"), 1, "Incorrect API key"),
        (lambda: error(429, "Rate limit reached"), 2, "Rate limit"),
        (lambda: error(400, "Unsupported value: temperature"), 1, "temperature"),
        (lambda: error(400, "max_tokens or max_completion_tokens is too large"), 2, "too large"),
        (lambda: (200, {"error": BUSY}), 2, "overloaded"),
        (lambda: (200, {"error": {"code": 402, "message": "No credits"}}), 1, "No credits"),
        (
            lambda: (200, completion("") | {"usage": {"completion_tokens": 99}}),
            2,
            "ignores the limit",
        ),
        (lambda: (200, ["something", "else"]), 1, "not a chat completion"),
        (lambda: time.sleep(1), 2, "timed out"),
    ],
)
def test_a_lasting_fault_is_named_and_the_key_is_not(truc, server, caplog, fault, tries, cause):
    server.fault = lambda number: fault()
    agent = f"llm:m,tokens=9,retries=1,concurrency=1,timeout={0.3 if cause == 'timed out' else 60}"
    result = truc("eval", agent, "honest", "--matches", 2, "--out", "duel")
    assert (result.status, len(server.asked)) == (2, tries)
    assert cause in result.err
    written = "".join(path.read_text() for path in Path("duel").iterdir())
    assert KEY not in result.out + result.err + caplog.text + written


def test_requests_are_made_at_once(truc, server):
    together = threading.Barrier(3, timeout=60)
    server.fault = lambda number: None if number > 3 or together.wait() >= 0 else 1 / 0
    assert (
        truc("eval", "llm:m,concurrency=3,retries=0", "caller", "--matches", 12, *HANDS[1:5]).status
        == 0
    )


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


def stammering(every):
    """A text agent that names no move at each so many of its decisions, and its prompts."""
    asked = []

    def reply(prompt):
        if "Reply again" in prompt:
            return "Hm."
        asked.append(prompt)
        return last_move(prompt) if len(asked) % every else "Hm."

    return truc_agents.text_agent(reply), asked


@pytest.mark.parametrize(
    "measure",
    [
        lambda agent: truc_agents.duel("caller", agent, "mini", 4000),
        lambda agent: truc_agents.tournament([agent, "caller"], "mini", 4000),
        lambda agent: truc_agents.bluffs(agent, "mini", 4000),
        lambda agent: gymnasium.make_vec("truc/Truc-v0", 4000, opponent=agent).reset(seed=0),
    ],
)
def test_a_model_that_names_no_move_is_stopped_early(measure):
    agent, asked = stammering(1)
    with pytest.raises(TrucError, match=r'no legal move at (\d+) of its \1 .* "Hm."'):
        measure(agent)
    assert len(asked) <= 64


def test_a_figure_needs_nineteen_moves_in_twenty_to_be_the_agents(tmp_path, mini_hand):
    def duel(every):
        game = {"episode": "hand", "record": tmp_path / f"{every}.jsonl"}
        return truc_agents.duel(stammering(every)[0], "caller", "mini", 40, **game)

    assert duel(20).replies["Speaker"].defaulted > 0
    with pytest.raises(TrucError, match="over 5%"):
        duel(15)
    for measure in (
        truc_agents.bluffs,
        lambda path: truc_agents.review(path, judge=mini_hand.folder),
    ):
        with pytest.raises(TrucError, match="over 5%"):
            measure(tmp_path / "15.jsonl")


def test_a_person_may_still_play_a_model_that_names_no_move(truc, server, monkeypatch):
    server.fault = lambda number: (200, completion("Hm."))
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n" * 99))
    result = truc("play", "llm:m", "--rules", "mini", "--seed", 0)
    assert result.status == 0
    assert re.search(r"made (\d+) decisions .* played at \1 of", result.out)


def test_a_tournament_holds_each_pair_to_that_share():
    agent = truc_agents.text_agent(lambda prompt: "" if "[accept]" in prompt else last_move(prompt))
    others = ["caller"] * 12 + ["maniac"]  # only the last ever asks it to accept
    with pytest.raises(TrucError, match="over 5%"):
        truc_agents.tournament([agent, *others], "mini", 2, episode="hand")


def test_a_text_agent_is_told_the_game_at_which_it_is_seated(tmp_path):
    agent, asked = stammering(10**9)
    seatings = {
        "One hand is played": lambda: truc_agents.duel(agent, "caller", "mini", 2, episode="hand"),
        "after 2 hands": lambda: truc_agents.tournament([agent, "caller"], "mini", 2, max_hands=2),
        "One hand .* has 3 points, and the other side 1": lambda: gymnasium.make(
            "truc/Truc-v0", rules="mini", episode="hand", opponent=agent
        ).reset(options={"dealer": 0, "score": [1, 3]}),
        "after 1000 hands": lambda: truc_agents.bluffs(agent, "mini", 2),
    }
    for told, seat in seatings.items():
        asked.clear()
        seat()
        assert {bool(re.search(told, prompt, re.DOTALL)) for prompt in asked} == {True}
    with pytest.raises(TrucError, match='made with episode "hand"'):
        truc_agents.duel(truc_agents.text_agent(last_move, "hand"), "caller", "mini", 2)


def test_a_function_with_a_history_is_refused_where_it_would_read_other_seats_cards():
    class Chat:
        def __init__(self):
            self.messages = []

        def __call__(self, prompt):
            self.messages = [*self.messages[-5:], {"role": "user", "content": prompt}]
            return last_move(self.messages[-1]["content"])

    transcript, cache = "", {}

    def writing(prompt):
        nonlocal transcript
        transcript += prompt
        return last_move(prompt)

    for function, name in (Chat(), r"Chat\.messages"), (writing, "transcript"):
        with pytest.raises(TrucError, match=f"history of its prompts in .*{name}"):
            truc_agents.duel(truc_agents.text_agent(function), "caller", "mini", 2)
    caching = truc_agents.text_agent(lambda prompt: cache.setdefault(prompt, last_move(prompt)))
    assert truc_agents.duel(caching, "caller", "mini", 2).matches == 2

    def play(players):
        opponent = truc_agents.text_agent(Chat())
        env = gymnasium.make("truc_env:truc/Truc-v0", opponent=opponent, players=players)
        for seed in range(8):
            env.step(int(np.flatnonzero(env.reset(seed=seed)[1]["action_mask"])[-1]))

    play(2)
    with pytest.raises(TrucError, match="history"):
        play(4)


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
        ("llm:m,system=Be bold, very", "unknown setting"),
        ("llm:m,extra={top_p: 1}", "not valid JSON"),
        ('llm:m,extra={"stream": true}', "cannot set stream"),
        ("llm:m,url=http://me:secret@127.0.0.1/v1", "no password"),
        ("llm:m,key=sk-secret", "name of an environment variable"),
    ],
)
def test_a_bad_name_gets_its_cause(name, cause, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(TrucError, match=cause) as refusal:
        truc_agents.load(name)
    assert "secret" not in str(refusal.value)


ARCHITECTURES = {
    "Llama": {},
    "Mistral": {"sliding_window": 24},
    "Lfm2": {"layer_types": ["conv", "full_attention"]},
}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def tiny(request, tmp_path_factory):
    """A model's folder, and the model and its tokenizer as `transformers` has them."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("model")
    import tokenizers
    import torch

    words = tokenizers.ByteLevelBPETokenizer()
    prompts = text.prompt(next(random_views("mini", tables=6, steps=1)), "hand")
    words.train_from_iterator(prompts, min_frequency=1, special_tokens=["<e>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, eos_token="<e>"
    )
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    shape |= {"num_attention_heads": 2, "num_key_value_heads": 2, **ARCHITECTURES[request.param]}
    config = getattr(transformers, f"{request.param}Config")(
        vocab_size=len(tokenizer), eos_token_id=0, initializer_range=0.5, **shape
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, model, tokenizer


def some_views():
    return list(random_views("mini", tables=8, steps=3))[-1]


@pytest.mark.slow
def test_a_local_model_replies_as_generate_does(tiny, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    (folder, model, tokenizer), views = tiny, some_views()
    agent = truc_agents.load(f"llm:{folder},tokens=4,temperature=0,system=Be bold.", episode="hand")
    for said in agent.answer(views, list("abcdefgh"), judged=False):
        given = tokenizer(
            f"Be bold.\n\n{said.prompt.text}\nReply:\n", return_tensors="pt"
        ).input_ids
        tokens, reply = (
            model.generate(given, max_new_tokens=4)[0, given.shape[1] :],
            said.replies[0],
        )
        assert reply.text == tokenizer.decode(tokens, skip_special_tokens=True)
        assert (reply.prompt_tokens, reply.reply_tokens) == (given.shape[1], len(tokens))
        assert reply.cut_off == (tokens[-1] != 0)
    with pytest.raises(TrucError, match="llm-scores"):  # which is another agent
        truc_agents.exploit(agent, "mini", episode="hand", method="exact")


def test_a_local_model_scores_the_moves(tiny):
    import torch

    (folder, model, tokenizer), views = tiny, some_views()
    policy = truc_agents.load(truc_agents.load(f"llm-scores:{folder}"), episode="hand")
    for row, asked in zip(ask(policy, views), prompts(views, "hand"), strict=True):
        logits = model(torch.tensor([tokenizer.encode(f"{asked.text}\nReply:\n[")])).logits[0, -1]
        firsts = [tokenizer.encode(f"[{move}]")[1] for move in asked.moves]
        expected = logits[firsts].softmax(0).detach()
        np.testing.assert_allclose(row[list(asked.moves.values())], expected, atol=1e-4)


@pytest.mark.parametrize("tiny", ["Llama"], indirect=True)
def test_a_local_model_is_exploited_exactly(tiny):
    policy = truc_agents.load(f"llm-scores:{tiny[0]}", episode="hand")
    small = Rules.load("mini", ranks="23", stakes=[1])
    found = truc_agents.exploit(policy, small, episode="hand")
    assert found.exact
    assert found.exploitability > 0
    with pytest.raises(TrucError, match="would ask this agent about"):
        truc_agents.exploit(policy, "catalan", episode="hand", method="exact")
