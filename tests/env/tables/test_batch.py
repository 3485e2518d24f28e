import copy
import threading

import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

from soak import soak
from support import random_actions, same_step
from truc_env import BatchEnv, Game, IllegalMove, Rules, TrucError
from truc_env.tables.tables import Tables, table_seeds
from truc_env.views.observation import as_bytes, layout


@pytest.mark.parametrize("preset", ["catalan", "paulista"])
def test_a_table_of_a_batch_plays_as_a_game_does(preset):
    batch, game, rng = BatchEnv(5, preset, seed=7), Game(preset, seed=7), np.random.default_rng(0)
    step = batch.reset()
    while not game.over:
        assert (step.seat[0], step.done[0]) == (game.seat, False)
        assert step.views.records[0] == game.view().records[0]
        actions = random_actions(step.views.mask, rng)
        step = batch.step(actions)
        game.play(actions[0])
    assert step.done[0]
    assert step.rewards[0, game.winner] == 1 == -step.rewards[0, 1 - game.winner]
    assert step.views.score[0].tolist() == [0, 0]


@pytest.mark.parametrize("threads", [2, 3, 20])
def test_threads_change_no_result(threads):
    one, many = (BatchEnv(1001, "le-truc", seed=0, threads=n) for n in (1, threads))
    step, rng = one.reset(), np.random.default_rng(0)
    many.reset()
    for turn in range(40):
        many = copy.deepcopy(many) if turn == 20 else many
        actions = random_actions(step.views.mask, rng)
        step = one.step(actions)
        assert same_step(step, many.step(actions))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ([0, 0, 1], IllegalMove, "table 2: .* cannot accept"),
        ([0, 0, 13], IllegalMove, "no such action"),
        ([0, -1, 0], IllegalMove, "no such action"),
        (np.array([0, 0, 2**63], np.uint64), IllegalMove, "no such action"),
        ([0, 0], TrucError, "shape"),
        ([[0], [0], [0]], TrucError, "shape"),
        ([0, [0], 0], TrucError, "array of integers"),
        ([0.0, 0.0, 0.0], TrucError, "integers"),
        ([True, False, False], TrucError, "integers"),
        (None, TrucError, "shape"),
    ],
)
def test_bad_actions_are_refused_and_no_table_moves(actions, error, message, threads):
    batch, twin = (BatchEnv(3, seed=0, threads=threads) for _ in range(2))
    batch.reset()
    twin.reset()
    with pytest.raises(error, match=message):
        batch.step(actions)
    assert same_step(batch.step([2, 2, 2]), twin.step([2, 2, 2]))


@pytest.mark.parametrize("count", [0, -3, 2.5, "8", 10**12])
def test_a_bad_count_of_tables_is_refused(count):
    with pytest.raises(TrucError, match="number of tables"):
        BatchEnv(count)


def test_more_tables_than_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("truc_env.system.machine.memory", lambda: 4e9)
    with pytest.raises(TrucError, match=r"4,000,000 tables need about 8\.6 GB"):
        BatchEnv(4_000_000)


def test_a_step_is_not_written_to_again():
    batch = BatchEnv(50, seed=0)
    first = batch.reset()
    kept = copy.deepcopy(first)
    batch.step([2] * 50)
    assert same_step(first, kept)


def test_writing_to_a_mask_makes_no_move_legal():
    batch = BatchEnv(2, seed=0)
    batch.reset().views.mask[:] = 1
    with pytest.raises(IllegalMove):
        batch.step([1, 1])
    batch.step([0, 0]).views.mask[:] = 1
    with pytest.raises(IllegalMove):
        batch.step([1, 1])


def test_batches_share_their_threads():
    before = threading.active_count()
    for seed in range(5):
        batch = BatchEnv(500, seed=seed, threads=2)
        batch.reset()
        batch.step([0] * 500)
    assert threading.active_count() <= before + 1


def deals(rounds):
    """[round, table, place]: the first cards of the deck."""
    tables = Tables(Rules.load("le-truc"), table_seeds(40_000, 0))
    decks = []
    for _ in range(rounds):
        decks.append(tables.state["deck"][:, :13].astype(int))
        tables.start(tables.all)
    return np.array(decks)


def independent(a, b):
    return chi2_contingency(np.bincount(a * 40 + b, minlength=1600).reshape(40, 40)).pvalue > 1e-3


def test_deals_are_uniform():
    for cards in deals(2):
        for place in range(13):
            assert chisquare(np.bincount(cards[:, place], minlength=40)).pvalue > 1e-4
        pairs = np.bincount(cards[:, 0] * 40 + cards[:, 12], minlength=1600).reshape(40, 40)
        assert chisquare(pairs[~np.eye(40, dtype=bool)]).pvalue > 1e-3


def test_tables_and_successive_deals_are_independent():
    first, second = deals(2)
    assert independent(first[::2, 0], first[1::2, 0])
    assert independent(first[:, 0], second[:, 0])
    assert independent(first[1:, 0], second[:-1, 0])
    assert not independent(first[:, 0], first[:, 0])


def test_random_play_under_random_rules_breaks_no_invariant():
    assert soak(300_000, seed=0, tables=128) >= 300_000


@pytest.mark.parametrize("rules", ["catalan", "le-truc", "argentine"])
def test_a_large_batch_observes_as_its_layout_says_and_keeps_what_is_held(rules, rng):
    batch, held = BatchEnv(2051, rules, seed=0, threads=2), []
    step, (source, low, high) = batch.reset(), layout(batch.rules).bounds
    for turn in range(8):
        step = batch.step(random_actions(step.views.mask, rng))
        values = as_bytes(step.views.records)[:, source]
        expected = (low <= values) & (values <= high)
        assert np.array_equal(step.views.observation, expected)
        if turn % 3 == 0:
            held.append((step.views.observation[5:].T, expected[5:].T))
    assert all(np.array_equal(*pair) for pair in held)


@pytest.mark.parametrize("rules", ["catalan", "le-truc", "argentine"])
def test_a_compact_batch_plays_the_same_and_has_its_observations_in_bytes(rules, rng):
    plain = BatchEnv(2051, rules, seed=0)
    compact = BatchEnv(2051, rules, seed=0, threads=2, compact=True)
    steps = [(plain.reset(), compact.reset())]
    for _ in range(8):
        actions = random_actions(steps[-1][0].views.mask, rng)
        steps.append((plain.step(actions), compact.step(actions)))
    for expected, step in steps:
        assert step.views.compact_observation.dtype == np.int8
        assert np.array_equal(step.views.compact_observation, expected.views.observation)
        assert step.views.observation.dtype == np.float32
        assert same_step(step, expected)


def test_compact_is_true_or_false():
    with pytest.raises(TrucError, match="compact must be true or false"):
        BatchEnv(1, compact="int8")
