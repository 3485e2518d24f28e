"""What the page says of points and calls, against what the rules then do."""

import re

import pytest

from truc_agents.web.frames import frame
from truc_agents.web.moves import described
from truc_env import Game
from truc_env.rules import PRESETS

NAMES = ["You", "Right", "Partner", "Left"]


@pytest.mark.parametrize("game", PRESETS)
def test_every_point_has_its_reason_and_every_call_its_amount(game, rng):
    rules = PRESETS[game]
    names = NAMES[: rules.players]
    for seed in range(25):
        played = Game(rules, "hand", seed, score=rng.integers(rules.target, size=2).tolist())
        while not played.over:
            move = str(rng.choice(played.legal_moves()))
            offered = described(rules, played._tables.state[0], move)
            played.play(move)
            shown = frame(played.hand, 0, names)
            amount, envit = re.sub(r"\D", "", offered["effect"]), shown["envit"]
            if raised_to := shown["events"][-1]["raised_to"]:
                assert int(amount) == raised_to
            elif move == "accept":
                of_envit = shown["events"][-1]["envit"]
                assert int(amount) == (envit["offers"][-1] if of_envit else shown["stake"])
            elif move == "fold" and shown["events"][-1]["envit"]:
                assert int(amount) == envit["points"]
            elif move == "fold" and shown["outcome"]["points"]:
                assert int(amount) == shown["outcome"]["points"]
        told, side = [0, 0], 0
        for line in shown["result"]:
            if scored := re.search(r"(\d+) points? to (\w+).*, (for|as) ", line):
                side = int(scored[2] not in ("you", "your"))
                told[side] += int(scored[1])
            elif extra := re.match(r"And (\d+) more, as ", line):
                told[side] += int(extra[1])
        assert told == played.hand.points, shown["result"]


def test_a_gesture_is_named_by_the_card_that_it_stands_for_in_this_hand():
    game = Game("le-truc", signals=7, turned="2d")  # so the 3s are trumps
    effects = [
        described(game.rules, game._tables.state[0], m)["effect"] for m in game.legal_moves()
    ]
    assert effects[:2] + effects[5:7] == ["no message", "the 3 of clubs", "a 2", "an ace"]
