"""A user's own model, hooks and algorithm get all that the built-in ones do."""

import io
import shlex
import sys

import pytest
import torch
from torch import nn

import truc_agents
from support import flags, gain_over_its_start, random_views, scalars, weights
from truc_agents.policies.networks import mlp
from truc_agents.training.run.stopping import resume_command
from truc_env import RAISE, TrucError
from truc_env.agents.policy import ask

SMALL = {"rules": "mini", "critic_width": 16, "hands": 256, "matches": 0, "threads": 1}
MINE = """
import torch
from torch import nn

import truc_agents

class Net(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(0.5))
        self.body = nn.Sequential(
            nn.Linear(inputs, 12), nn.BatchNorm1d(12), nn.Tanh(), nn.Dropout(0.1)
        )
        self.head = nn.Linear(12, outputs, bias=False)

    def forward(self, observations):
        return self.gain * self.head(self.body(observations))

class Other(Net):
    def forward(self, observations):
        return -super().forward(observations)

class Narrow(Net):
    def forward(self, observations):
        return super().forward(observations)[:, :2]

class Reinforce(truc_agents.Algorithm):
    def __init__(self, trainer):
        super().__init__(trainer)
        self.policy, self.baseline = trainer.network(), 0.0
        self.optimiser = torch.optim.Adam(self.policy.parameters(), 0.01)

    def update(self):
        batch = self.trainer.play(self.policy)
        self.trainer.backward(self.loss, batch, self.policy)
        self.optimiser.step()
        self.baseline += 0.1 * (batch.returns.mean().item() - self.baseline)
        return {"baseline": self.baseline}

    def loss(self, batch):
        logs = batch.log_policy(self.policy(batch.observations)).gather(1, batch.taken)[:, 0]
        return -(logs * (batch.returns - self.baseline)).mean(), {}

def bonus(views, actions):
    return 0.1 * (actions == 2)

def one_number(*given):
    return 1.0

def broken(*given):
    return 1 / 0
"""


@pytest.fixture
def mine(truc, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "mine", raising=False)


def raise_rate(run):
    views = next(random_views("mini", 200))
    return ask(truc_agents.load(run.folder), views)[views.mask[:, RAISE], RAISE].mean()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "mine:Net"},
        {"model": "attention", "width": 16, "optimiser": "adam"},
        {"algorithm": "mine:Reinforce", "critic_width": None, "shaping": "mine:bonus"},
        {"players": 4, "ranks": "RA23", "brink": True, "width": 16},
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_resumed_run_ends_as_one_that_never_stopped(mine, settings):
    settings, before = SMALL | {"steps": 6000} | settings, torch.get_rng_state()
    whole = truc_agents.train(out="a", **settings)
    part = truc_agents.train(out="b", callback=lambda seen: seen["updates"] < 2, **settings)
    resumed = truc_agents.train(out="b", resume=True, **settings)
    assert part.decisions < 6000 <= resumed.decisions
    assert weights(resumed.checkpoint) == weights(whole.checkpoint) != weights(part.checkpoint)
    assert torch.equal(before, torch.get_rng_state())


def test_every_command_takes_a_checkpoint_of_your_model_once_you_name_it(mine, truc, monkeypatch):
    assert (
        truc("train", *flags(SMALL), "--steps", 1, "--model", "mine:Net", "--out", "r").status == 0
    )
    for line in (
        "eval r honest --matches 4",
        "tournament r honest --matches 4 --checkpoints --ladder",
        "bluffs r --matches 4 --checkpoints",
        "exploit r --episode hand",
        "exploit r --episode hand --method train --steps 1",
        "play r",
        "train --resume --out r --steps 2000",
        "train --rules mini --start-from r --opponent r --steps 1 --hands 64 --matches 1",
    ):
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        sys.modules.pop("mine", None)
        refused = truc(*line.split())
        assert (refused.status, "--model" in refused.err, "mine" in sys.modules) == (2, True, False)
        result = truc(*line.split(), "--model", "mine:Net")
        assert result.status == 0, result.err


def test_a_class_that_computes_something_else_is_refused(mine):
    run = truc_agents.train(out="r", steps=1, model="mine:Net", **SMALL)
    with pytest.raises(TrucError, match="the same weights give other logits"):
        truc_agents.load(run.folder, model="mine:Other")
    assert truc_agents.load(run.folder, model=["mine:Other", sys.modules["mine"].Net])
    with pytest.raises(TrucError, match="no agent here is a checkpoint of it"):
        truc_agents.duel("honest", "champion", model="mine:Net")


def test_an_edit_to_the_built_in_mlp_is_trained_and_played(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mlp, "nn", type("edited", (), vars(nn) | {"ReLU": nn.Tanh}))
        run = truc_agents.train(out=tmp_path, steps=3000, width=16, **SMALL)
        assert isinstance(truc_agents.load(run.folder).network[1], nn.Tanh)
    with pytest.raises(TrucError, match="its code is not the same"):
        truc_agents.load(run.folder)


@pytest.mark.parametrize(
    "settings", [{"model": "attention"}, {"sparse": False}, {"optimiser": "adam"}]
)
@pytest.mark.slow
def test_each_built_in_choice_learns(tmp_path, settings):
    settings = SMALL | {"episode": "hand", "steps": 30_000, "width": 16} | settings
    run = truc_agents.train(out=tmp_path, **settings)
    assert gain_over_its_start(run.folder) > 0.3  # ten seeds: 0.51 or more


def test_shaping_and_an_extra_loss_move_the_policy(tmp_path):
    def trained(name, **hooks):
        settings = SMALL | {"steps": 60_000, "width": 16}
        return raise_rate(truc_agents.train(out=tmp_path / name, **settings, **hooks))

    paid = trained("paid", shaping=lambda views, actions: 9.0 * (actions == RAISE))
    fined = trained(
        "fined", extra_loss=lambda batch, logits: 9 * logits.softmax(1)[:, RAISE].mean()
    )
    assert fined + 0.1 < trained("plain") < paid - 0.1


def test_a_callback_sees_each_update_logs_its_own_and_stops_the_run(tmp_path):
    seen = []

    def watch(values):
        seen.append(dict(values))
        values["mine/half"] = torch.tensor(0.5)
        return len(seen) < 3

    run = truc_agents.train(out=tmp_path, steps=10**9, callback=watch, **SMALL)
    assert [values["updates"] for values in seen] == [1, 2, 3]
    assert (seen[-1]["decisions"], run.interrupted) == (run.decisions, False)
    assert "loss/value" in seen[0]
    assert scalars(tmp_path)["mine/half"][-1] == (run.decisions, 0.5)


@pytest.mark.parametrize("hook", ["callback", "shaping", "extra_loss"])
@pytest.mark.parametrize("kind", [LookupError, FloatingPointError, StopIteration])
def test_an_exception_from_a_hook_arrives_as_itself(tmp_path, hook, kind):
    pruned = kind("pruned")

    def prune(*given):
        raise pruned

    with pytest.raises(kind) as caught:
        truc_agents.train(out=tmp_path, steps=1, **SMALL | {hook: prune, "hands": 64})
    assert caught.value is pruned


def test_the_command_for_going_on_names_your_code_and_can_be_pasted(mine, truc):
    settings = {"model": "mine:Net", "shaping": "mine:bonus"}
    run = truc_agents.train(out="-it's $my run", steps=1, **SMALL, **settings)
    words = shlex.split(resume_command(run.folder, run.config))
    assert truc(*words[1:], "--steps", 2000, "--json").json["decisions"] >= 2000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--model mine:Narrow", "logits of the shape (n, 6), and gave (3, 2)"),
        ("--model mine:Nett", "AttributeError"),
        ("--model mine:bonus", "must be a torch.nn.Module"),
        ("--model atention", 'Did you mean "attention"'),
        ("--model mine:Net --width 64", "takes no such argument"),
        ("--algorithm mine:Net", "subclass of truc_agents.Algorithm"),
        ("--algorithm mine:Reinforce --entropy 1", "entropy is set, but"),
        ("--algorithm mine:Reinforce --extra-loss mine:bonus", "extra_loss is set, but"),
        ("--exploiter-steps 9 --exploitability", "where it cannot be exact"),
        ("--sparring 1 --opponent honest", "is for self-play"),
        ("--looking 2 --players 4 --sparring 0", "a side that spars"),
        ("--looking 1 --sparring 1", "needs teams"),
        ("--blind-barrier --rules le-truc --looking 0", "spars and looks"),
        ("--shaping bonus", "module:attribute"),
        ("--shaping mine:one_number", "a finite reward for each of its"),
        ("--extra-loss mine:one_number", "a torch scalar"),
        ("--callback mine:broken", "ZeroDivisionError: division by zero ("),
        ("--checkpoint-steps soon", "it must be numbers"),
        ("--checkpoint-steps 1,000,000", "nearest valid value is 1"),
    ],
)
def test_code_that_does_not_fit_gets_one_line_and_leaves_no_folder(
    mine, truc, tmp_path, line, message
):
    result = truc("train", *f"--rules mini --steps 1 --hands 64 --matches 0 {line}".split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]
