"""What many tests share."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import truc_agents
from referee import Referee
from truc_agents.policies.checkpoint import checkpoints_of
from truc_env import FOLD, BatchEnv, Game, Rules
from truc_env.agents.policy import sample

ROOT = Path(__file__).parent.parent
FIXTURES = Path(__file__).with_name("fixtures")
HANDS = [["3o", "Rc", "4b"], ["2e", "2b", "7o"]]
# Small enough to train in a moment.
QUICK = {"rules": "mini", "width": 16, "critic_width": 16, "hands": 256, "matches": 0, "threads": 2}


def random_rules(rng):
    """Any mix of options, often on a small deck, where ties are common."""
    players = int(rng.choice([2, 2, 4, 4, 6]))
    suits = "dshcwxyz"[: rng.integers(1 + players // 6, 9)]
    fewest = max(-(-(3 * players + 1) // len(suits)), 2)
    ranks = "456789TJQKA23"[: rng.integers(fewest, min(fewest + 6, 13) + 1)]
    deck = [rank + suit for rank in ranks for suit in suits]
    fixed = rng.choice(deck, rng.integers(1, 6), replace=False).tolist()
    stakes = sorted(rng.choice(np.arange(1, 14), rng.integers(1, 7), replace=False).tolist())
    flags = ("reraise", "face_down", "split_draws", "open_partners")
    rules = Rules(
        players=players,
        ranks=ranks,
        suits=suits,
        trumps=["none", "turned", fixed][rng.integers(3)],
        stakes=stakes,
        target=int(rng.integers(1, 20)),
        brink=len(stakes) > 1 and bool(rng.integers(2)),
        three_ties=str(rng.choice(["leader", "nobody"])),
        tie_lead=str(rng.choice(["leader", "first"])),
        **{flag: bool(rng.integers(2)) for flag in flags},
    )
    if players > 2 and rng.random() < 0.3:
        rules = Rules.load(rules, signals=int(rng.integers(1, 17)), catch=rng.choice([0, 0.5, 1]))
    if rules.deck < 52 and rng.random() < 0.5:
        flags = ("real_envit", "late_envit", "fold_envit")
        rules = Rules.load(
            rules,
            trumps=[*fixed, "S" + suits[0]][rng.integers(len(fixed) + 2) :],
            brink=False,
            envits=int(rng.integers(1, 5)),
            falta=str(rng.choice(["leader", "malas"])),
            declare=str(rng.choice(["now", "end"])),
            wilds={card: int(rng.integers(10)) for card in fixed[: rng.integers(3)]},
            **{flag: bool(rng.integers(2)) for flag in flags},
        )
    return rules


def random_actions(mask, rng):
    """Legal actions with few folds, so that hands get to their last trick."""
    weights = np.array(mask, np.float32, ndmin=2)
    weights[:, FOLD] *= 0.1
    return sample(weights / weights.sum(axis=1, keepdims=True), rng)


def random_views(rules, tables=64, steps=40, seed=0):
    batch, rng = BatchEnv(tables, rules, seed=seed), np.random.default_rng(seed)
    step = batch.reset()
    for _ in range(steps):
        yield step.views
        step = batch.step(random_actions(step.views.mask, rng))


def setup_of(hand):
    return {"score": hand.score, "dealer": hand.dealer, "turned": hand.turned}


def shuffled_for(viewer, hand, rng):
    """A set-up and moves that are the same to the viewer, and differ wherever it cannot see: in
    the cards, in the gestures that it missed, and in whether its own side's were caught."""
    rules = hand.rules
    seen = {hand.turned, *(move for _, move in hand.moves)}
    seen |= {
        card for seat, held in enumerate(hand.dealt) if hand.shows(viewer, seat) for card in held
    }
    unseen = [name for name in map(rules.card_name, range(rules.deck)) if name not in seen]
    made = {seat for seat, move in hand.moves if move.startswith("signal")}
    known = {seat for seat in made if (seat - viewer) % 2}
    caught = [
        s
        for s in range(rules.players)
        if (s in hand.caught if s in known else rng.random() < rules.catch)
    ]
    missed = known - set(hand.caught)
    for size in range(len(unseen), -1, -1):  # fewer are swapped until what was declared still fits
        some = rng.permutation(unseen)[:size].tolist()
        swap = dict(zip(some, rng.permutation(some).tolist(), strict=True))
        swap |= {f"down:{old}": f"down:{new}" for old, new in swap.items()}
        hands = [[swap.get(card, card) for card in held] for held in hand.dealt]
        moves = [
            f"signal:{rng.integers(rules.signals + 1)}"
            if seat in missed and "signal" in move
            else swap.get(move, move)
            for seat, move in hand.moves
        ]
        referee = Referee(rules.options(), hand.score, hand.dealer, hands, hand.turned)
        with suppress(AssertionError):
            for move in moves:
                referee.play(move)
            if referee.said == (hand.envit["said"] if hand.envit else []):
                break
    return setup_of(hand) | {"hands": hands, "caught": caught}, moves


def twin_for(viewer, hand, rng):
    setup, moves = shuffled_for(viewer, hand, rng)
    twin = Game(hand.rules, "hand", 0, **setup)
    for move in moves:
        twin.play(move)
    return twin


def same_step(a, b):
    names = ("seat", "rewards", "done", "truncated")
    pairs = [(getattr(a, name), getattr(b, name)) for name in names]
    pairs += [(a.views.observation, b.views.observation), (a.views.mask, b.views.mask)]
    return all(np.array_equal(*pair) for pair in pairs)


class Quirky:
    """A policy that depends on all that it sees, and makes every legal move, idle folds too."""

    def __init__(self, seed=0):
        self.seed = seed

    def probabilities(self, views):
        shape = views.observation.shape[1], views.mask.shape[1]
        logits = views.observation @ np.random.default_rng(self.seed).normal(0, 0.3, shape)
        logits[:, FOLD] -= 1
        weights = np.exp(logits) * views.mask
        return weights / weights.sum(axis=1, keepdims=True)


def flags(settings):
    return [
        str(word) for name, v in settings.items() for word in (f"--{name}".replace("_", "-"), v)
    ]


def weights(checkpoint):
    return {name: tensor.tobytes() for name, tensor in load_file(checkpoint).items()}


def gain_over_its_start(run, model=None):
    """The low end of the points a hand that a run's agent wins from its untrained self."""
    first = checkpoints_of(run)[0]
    return truc_agents.duel(run, first, matches=4000, episode="hand", model=model).points_interval[
        0
    ]


def scalars(run):
    """(step, value) pairs by tag, from every event that was written."""
    found = {}
    for path in sorted(run.glob("events.*")):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                found.setdefault(value.tag, []).append((event.step, value.simple_value))
    return found


def wait_for(condition, process, seconds=300):
    """Until a running process has got somewhere."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the process ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.002)
