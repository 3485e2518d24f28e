"""An algorithm's own settings, what it may play against, and what a callback is told."""

import sys
from pathlib import Path

import pydantic
import pytest
import torch

import truc_agents
from support import QUICK, ROOT, flags, scalars, weights
from truc_agents.training.run.assembly import assemble
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import resolve
from truc_env import ACCEPT, RAISE, TrucError

SMALL = {name: value for name, value in QUICK.items() if name != "critic_width"}
WINDOW = SMALL | {"algorithm": "window:Window", "episode": "hand", "hands": 64, "threads": 1}


@pytest.fixture
def window(truc, monkeypatch):
    Path("window.py").write_text((ROOT / "examples/population.py").read_text())
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "window", raising=False)


class Idle(truc_agents.Algorithm):
    class Settings(pydantic.BaseModel):
        rounds: int
        entropy: str = "its own"
        sizes: list[int] = pydantic.Field([1, 2])

    def __init__(self, trainer):
        super().__init__(trainer)
        self.policy, self.kept = trainer.network(), self.settings

    def update(self):
        self.trainer.play(self.policy)
        return {"mine/rounds": self.settings.rounds + sum(self.settings.sizes)}


def test_they_come_from_a_config_or_a_keyword_and_may_share_a_built_in_name(tmp_path):
    (tmp_path / "c.toml").write_text('rounds = 3\nentropy = "high"\n')
    given = SMALL | {"algorithm": Idle, "steps": 1, "out": tmp_path / "run", "sizes": [10]}
    run = truc_agents.train(tmp_path / "c.toml", **given)
    assert run.config.own == {"rounds": 3, "entropy": "high", "sizes": [10]}
    assert scalars(run.folder)["mine/rounds"][0][1] == 13
    again = truc_agents.train(out=run.folder, resume=True, algorithm=Idle, steps=3000)
    assert (again.config.own, again.decisions > run.decisions) == (run.config.own, True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "needs a value for rounds"),
        ({"rounds": "many"}, "rounds cannot be"),
        ({"round": 1}, "Did you mean .rounds"),
        ({"rounds": 1, "pull": 0.1}, "does not use it"),
    ],
)
def test_bad_ones_are_refused(given, message, tmp_path):
    with pytest.raises(TrucError, match=message):
        truc_agents.train(algorithm=Idle, out=tmp_path, **SMALL, **given)


def test_the_name_of_a_runs_setting_is_refused():
    class Clashing(Idle):
        Settings = pydantic.create_model("Settings", seed=(int, 1))

    with pytest.raises(TrucError, match='"seed" is a setting of every run'):
        truc_agents.train(algorithm=Clashing)


def test_they_are_set_by_flag_shown_in_help_and_kept_on_resuming_with_a_population(truc, window):
    words = "train", *flags(WINDOW), "--steps", 6000, "--checkpoint-steps", 4000
    whole = truc(*words, "--set", "window=2", "--out", "a", "--json").json["checkpoint"]
    expected = weights(whole)
    Path(whole).unlink()
    resume = "train", "--resume", "--out", "a", "--algorithm", "window:Window"
    assert "trained with window = 2" in truc(*resume, "--set", "window=3").err
    assert weights(truc(*resume, "--json").json["checkpoint"]) == expected
    assert "window=8 (members" in truc("train", "--algorithm", "window:Window", "--help").out
    assert "unknown setting" in truc("train", "--set", "window=2").err


@pytest.mark.slow
def test_a_comparison_varies_them(truc, window):
    Path("w.toml").write_text("window = [1, 2]\n")
    found = truc(
        "compare",
        "w.toml",
        *flags(WINDOW | {"matches": 2}),
        "--steps",
        9000,
        "--seeds",
        1,
        "--json",
    )
    means = {group["name"]: group["mean"] for group in found.json["groups"]}
    assert means["w window=1"] != means["w window=2"]


def test_help_keeps_each_algorithms_settings_apart(truc):
    groups = {part.split(":")[0]: part for part in truc("train", "--help").out.split("\n\n")}
    assert "--clip" in groups["ppo"] and "--anticipation" in groups["nfsp"]
    assert "eta=" in groups["rnad, by --set"]


def accepting(batch):
    """As `caller` bets, with the weakest card."""
    table = torch.zeros_like(batch.mask)
    table[:, ACCEPT], table[:, RAISE + 1] = batch.mask[:, ACCEPT], 1 - batch.mask[:, ACCEPT]
    return table


@pytest.mark.parametrize("rules", ["mini", "mini-teams"])
def test_any_agent_or_function_plays_either_side_and_rows_tell_their_hand_and_seat(rules):
    config = resolve(None, QUICK | {"rules": rules, "episode": "hand", "hands": 4000})
    trainer = assemble(config, {}, None, Ranks())[0].trainer
    mixed = truc_agents.mixture(["caller", "honest"])
    batches = [trainer.play("maniac", other) for other in ("caller", accepting, mixed)]
    assert batches[0].returns.abs().min() == batches[1].returns.abs().min() == 2
    assert (trainer.play(accepting, "maniac").actions != RAISE).all()
    hands = [set(batch.hand.tolist()) for batch in batches]
    assert len(set.union(*hands)) == sum(map(len, hands)) == 12_000
    batch = trainer.play(trainer.network())
    opens = batch.hand != batch.hand.roll(1)
    assert (batch.seat[opens] == 0).all() and batch.seat.max() == config.rules.players - 1


def test_the_callback_gets_every_scalar_that_tensorboard_does(tmp_path):
    seen = {}
    given = QUICK | {"steps": 3000, "matches": 20, "exploitability": True, "out": tmp_path}
    logged = scalars(truc_agents.train(callback=seen.update, **given).folder)
    assert {"exploitability/hand", "win_rate/honest", "bluff/share"} < set(logged) <= set(seen)
    assert seen["exploitability/hand"] == pytest.approx(logged["exploitability/hand"][-1][1])
