"""A network that was trained on single hands has seen only 0-0, and is shown nothing else."""

import shutil

import numpy as np
import pytest
from torch import nn

import truc_agents
from support import FIXTURES, QUICK, random_actions, random_views
from truc_agents.policies.abstraction import at_opening_score
from truc_agents.policies.checkpoint import Checkpoint, checkpoints_of
from truc_env import ACCEPT, RAISE, BatchEnv, Game, Rules
from truc_env.views.observation import layout


@pytest.mark.parametrize("preset", ["mini", "le-truc", "argentine", "valencian", "paulista"])
def test_a_view_becomes_that_of_the_same_deal_and_moves_at_0_0(preset, rng):
    target = Rules.load(preset).target
    envs = [BatchEnv(500, preset, "hand", seed=0) for _ in range(2)]
    opening, later = envs[0].reset(), envs[1].reset(options={"score": [target - 3, target // 2]})
    live = np.ones(500, bool)
    while live.any():
        shown = at_opening_score(later.views).observation
        assert np.array_equal(shown[live], opening.views.observation[live])
        both = np.where(live[:, None], opening.views.mask & later.views.mask, opening.views.mask)
        actions = random_actions(both, rng)
        others = np.where(live, actions, random_actions(later.views.mask, rng))
        opening, later = envs[0].step(actions), envs[1].step(others)
        live &= ~(opening.done | later.done)


@pytest.mark.parametrize("preset", ["le-truc", "paulista"])
def test_the_brink_turns_on_no_input_that_single_hands_leave_off(preset):
    columns, brinks = layout(Rules.load(preset)).columns, 0
    for views in random_views(preset, 500, 120):
        shown, brinks = at_opening_score(views).observation, brinks + (views.asked == 2).sum()
        assert not any(shown[:, columns[name]].any() for name in ("score", "on_brink", "partner"))
        assert not shown[:, columns["asked"]][:, 1].any()
    assert brinks > 10


def test_the_brink_looks_like_a_raise_before_the_first_card():
    brink = Game("paulista", "hand", 0, dealer=3, score=[0, 11])
    raised = Game("paulista", "hand", 0, dealer=3)
    raised.play(RAISE)
    for _ in range(2):
        shown = at_opening_score(brink.view())
        for name in set(layout(shown.rules).fields) - {"may_raise"}:
            assert np.array_equal(getattr(shown, name), getattr(raised.view(), name)), name
        if brink.view().asked[0]:
            brink.play(ACCEPT), raised.play(ACCEPT)


def Net(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, outputs))


def plays_alike(agent):
    views = [Game("mini", "hand", 0, score=score).view() for score in ([0, 0], [3, 2])]
    return np.array_equal(*map(agent.probabilities, views))


@pytest.mark.parametrize("episode", ["hand", "match"])
@pytest.mark.parametrize("model", ["mlp", Net])
def test_only_a_network_of_single_hands_plays_all_scores_alike(model, episode, tmp_path):
    settings = QUICK | {"model": model, "episode": episode, "width": None}
    run = truc_agents.train(out=tmp_path, steps=1, **settings)
    Checkpoint.read(run.checkpoint).agent().write(tmp_path / "agent")
    assert plays_alike(truc_agents.load(tmp_path / "agent", model=model)) == (episode == "hand")


def test_the_checkpoints_of_an_older_run_of_single_hands_do_too(tmp_path):
    run = shutil.copytree(FIXTURES / "v2/hand-run", tmp_path / "run")
    first, last = checkpoints_of(run)
    assert "settings" not in Checkpoint.read(first).training
    for path in (first, shutil.copy(last, tmp_path)):
        assert plays_alike(truc_agents.load(path, model=Net))
