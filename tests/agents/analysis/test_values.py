"""Beliefs and move values, against counting out every deal and against the solver."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest

import truc_agents
from support import Quirky, random_actions, random_rules, random_views
from truc_agents.analysis.beliefs import beliefs
from truc_agents.analysis.values import move_values
from truc_agents.solver.scores import outcome_points
from truc_env import Game, Rules, TrucError, Views
from truc_env.agents.policy import ask
from truc_env.rules import PRESETS
from truc_env.rules.kinds import card_kinds
from truc_env.tables.tables import Tables
from truc_env.views.counts import counts_of

ALL = 10**7  # samples: so many that every deal and every line is counted out
PAIR = Rules(ranks="A23", suits="oce", stakes=(1, 3), target=4)
TEAMS = Rules(players=4, ranks="23", suits="ocebdsh", stakes=(1, 3), target=4)
TINY = {
    "plain": (PAIR, (0, 0)),
    "trumps and face-down": (Rules.load(PAIR, trumps="turned", face_down=True), (0, 0)),
    "teams": (Rules.load(TEAMS, trumps=["2o"]), (0, 0)),
    "teams, face-down": (Rules.load(TEAMS, face_down=True, split_draws=True), (0, 0)),
    "teams, open": (Rules.load(TEAMS, open_partners=True), (0, 0)),
    "teams, one on the brink": (Rules.load(TEAMS, brink=True), (3, 0)),
    "envit": (Rules.load(PAIR, suits="oc", ranks="7A23", envits=1, face_down=True), (0, 2)),
    "envit at the end": (
        Rules.load(PAIR, suits="oc", ranks="7A23", envits=2, declare="end"),
        (0, 0),
    ),
    "gestures": (Rules.load(TEAMS, signals=1, catch=0.5, stakes=(1,)), (0, 0)),
}


def every_deal(hand):
    """Tables for each way that all the seats' kinds can lie, and the real deals that each is."""
    rules, turned = hand.rules, None if hand.turned is None else hand.rules.card(hand.turned)
    kinds = card_kinds(rules, 0 if turned is None else turned // len(rules.suits))
    deals = {(): (1, Counter(kinds[card] for card in range(rules.deck) if card != turned))}
    for _ in range(rules.players):
        deals = {
            (*held, three): (ways * count, left - Counter(three))
            for held, (ways, left) in deals.items()
            for three in itertools.combinations_with_replacement(sorted(left), 3)
            if (count := math.prod(math.comb(left[k], n) for k, n in Counter(three).items()))
        }
    tables = Tables(rules, np.zeros(len(deals), np.uint64))
    tables.set_up(tables.all, {"score": hand.score, "dealer": hand.dealer, "turned": hand.turned})
    tables.state["held"][:, : rules.players] = list(deals)
    states, ways = tables.state, np.array([ways for ways, _ in deals.values()], float)
    if rules.signals:  # with a catch of one half, every set of seats is as likely
        caught = list(itertools.product((0, 1), repeat=rules.players))
        states, ways = states.repeat(len(caught)), ways.repeat(len(caught))
        states["caught"][:, : rules.players] = caught * len(deals)
    return states, ways


def expand(rules, states, weights, lineup):
    """Every table after every action of its mover, weighted by the mover's policy."""
    tables = Tables.of_hands(rules, states)
    views = tables.views(tables.all)
    chances = np.stack([ask(p, views) for p in lineup])[states["seat"], tables.all].astype(float)
    rows, actions = np.nonzero(chances)
    after = Tables.of_hands(rules, states[rows])
    after.play(after.all, actions.copy())
    return after.state, weights[rows] * chances[rows, actions]


def worlds_at(game, lineup):
    """All histories of the same length that give the mover the same view, with their chances."""
    rules, seat, (states, weights) = game.rules, game.seat, every_deal(game.hand)
    public = game.view().moves[0]
    for made in range(len(game.hand.moves)):
        states, weights = expand(rules, states, weights, lineup)
        tables = Tables.of_hands(rules, states)
        seen = tables.views(tables.all, np.full(len(states), seat))
        alike = (seen.moves[:, made] == public[made]).all(axis=1)
        alike &= states["seat"] >= 0
        states, weights = states[alike], weights[alike]
    tables = Tables.of_hands(rules, states)
    alike = tables.views(tables.all).records == game.view().records[0]
    return states[alike], weights[alike] / weights[alike].sum()


def counted_out(game, lineup):
    rules, side, (states, belief) = game.rules, game.seat & 1, worlds_at(game, lineup)
    values = np.full(game.view().mask.shape[1], np.nan)
    for action in game.legal_actions():
        tables = Tables.of_hands(rules, states)
        tables.play(tables.all, np.full(len(states), action))
        now, weights, values[action] = tables.state, belief, 0
        while True:
            values[action] += weights @ (now["points"][:, side] - now["points"][:, 1 - side])
            going = now["seat"] >= 0
            if not going.any():
                break
            now, weights = expand(rules, now[going], weights[going], lineup)
    return values


def positions(rules, score, moves, seeds):
    for seed in seeds:
        game, rng = Game(rules, "hand", seed, score=score), np.random.default_rng(seed)
        while not game.over and len(game.hand.moves) < moves + seed % 3:
            game.play(random_actions(game.view().mask, rng)[0])
        if not game.over:
            yield game


def lineups(game):
    """A different policy in each seat: by seat, and from the mover on."""
    by_seat = [Quirky(seat) for seat in range(game.rules.players)]
    return by_seat, by_seat[game.seat :] + by_seat[: game.seat]


@pytest.mark.parametrize("name", TINY)
@pytest.mark.slow
def test_with_enough_samples_the_values_are_those_of_counting_out_every_deal(name, rng):
    rules, score = TINY[name]
    games = list(positions(rules, score, 2 if rules.players == 2 else 5, range(6)))
    assert len(games) >= 2
    for game in games:
        by_seat, from_mover = lineups(game)
        samples, error = (200_000, 0.01) if rules.signals else (ALL, 1e-3)  # gestures are drawn
        found = move_values(game.view(), from_mover, rng, samples, 2).values[0]
        np.testing.assert_allclose(found, counted_out(game, by_seat), atol=error)


def test_a_belief_holds_only_hands_that_fit_what_was_declared(rng):
    hands = [["4o", "Ao", "Rb"], ["4c", "5b", "6e"], ["7c", "Ac", "4b"], ["6b", "2b", "5e"]]
    game = Game(
        "argentine", dealer=5, players=6, hands=[*hands, ["Rc", "Se", "Co"], ["7e", "3o", "2c"]]
    )
    game.play("envit")
    game.play("accept")
    assert game.hand.envit["said"] == [[0, 25], [1, None], [3, 28], [2, 28], [5, None]]
    belief = beliefs(game.view(), [Quirky()] * 6, 512, 2, rng)
    cards = belief.deals["cards"][belief.weights > 1e-6]
    counts = [set(counts_of(game.rules, cards[:, seat]).tolist()) for seat in range(6)]
    assert (max(counts[1]), counts[2], counts[3], max(counts[5])) == (25, {28}, {28}, 28)
    assert max(counts[4]) > 28  # it never had to speak


@pytest.mark.parametrize("name", ["trumps and face-down", "teams"])
def test_the_belief_is_the_posterior_over_the_other_seats_cards(name, rng):
    rules, score = TINY[name]
    for game in positions(rules, score, rules.players, range(4)):
        by_seat, from_mover = lineups(game)
        expected, found = defaultdict(float), defaultdict(float)
        for state, chance in zip(*worlds_at(game, by_seat), strict=True):
            cards = np.hstack([state["played"].T, state["held"]])[: rules.players]
            cards = np.roll(cards[cards >= 0].reshape(-1, 3), -game.seat, axis=0)
            expected[cards.tobytes()] += chance
        belief = beliefs(game.view(), from_mover, ALL, 1, rng)
        for deal, chance in zip(belief.deals, belief.weights, strict=True):
            found[deal["cards"][: rules.players].tobytes()] += chance
        assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-4)


def test_with_few_samples_the_values_are_unbiased_and_their_errors_are_their_spread(rng):
    game = next(positions(*TINY["teams"], 5, range(9)))
    (by_seat, from_mover), legal = lineups(game), game.legal_actions()[1:]  # a fold has no noise
    found = move_values(game.view()[np.zeros(400, int)], from_mover, rng, 256)
    misses = (found.values - counted_out(game, by_seat))[:, legal]
    assert (abs(misses.mean(axis=0)) < 3.5 * misses.std(axis=0) / 20).all()
    errors = np.sqrt((found.errors[:, legal] ** 2).mean(axis=0))
    assert errors == pytest.approx(misses.std(axis=0), rel=0.15)


@pytest.mark.slow
def test_in_catalan_the_best_moves_are_worth_what_the_solver_says(tmp_path, rng):
    exact = truc_agents.exploit("champion", episode="hand", out=tmp_path)
    lineup = [truc_agents.load(tmp_path), truc_agents.load("champion")]
    hands = list(itertools.combinations_with_replacement(range(10), 3))
    ways = [math.prod(math.comb(4, n) for n in Counter(hand).values()) for hand in hands]
    tables = Tables(Rules(), np.zeros(len(hands), np.uint64))
    tables.set_up(tables.all, {"dealer": 1})
    tables.state["held"][:, 0] = hands
    values = move_values(tables.views(tables.all), lineup, rng, 16_384, 2).values
    best = np.average(np.nanmax(values, axis=1), weights=ways)
    assert best == pytest.approx(exact.leading, abs=0.002)


def test_every_game_gets_a_value_for_just_its_legal_moves(rng):
    for rules in [*PRESETS.values(), *(random_rules(rng) for _ in range(10))]:
        views = Views(rules, np.concatenate([v.records for v in random_views(rules, 4, 20)]))
        # `caller` never raises, so most of these lines are ones that no hand explains.
        lineup = [truc_agents.load("caller")] * rules.players
        values = move_values(views, lineup, rng, 32, 2).values
        assert np.array_equal(np.isfinite(values), views.mask)
        plain = (views.asked < 3) & (not rules.envits)
        assert values[plain, 0] == pytest.approx(-views.stake[plain])


def test_the_fewest_samples_still_give_every_move_a_value(rng):
    views, lineup = list(random_views("le-truc", 300, 7))[-1], [Quirky()] * 4
    assert np.array_equal(np.isfinite(move_values(views, lineup, rng, 8).values), views.mask)


def test_payoffs_replace_the_points(rng):
    views, lineup = next(random_views("mini", 8)), [Quirky()] * 2
    payoffs = np.arange(8)[:, None] + 2.0 * outcome_points(views.rules)
    points, paid = (
        move_values(views, lineup, np.random.default_rng(0), payoffs=p) for p in (None, payoffs)
    )
    np.testing.assert_allclose(paid.values, np.arange(8)[:, None] + 2 * points.values, atol=1e-9)


def test_a_seat_that_is_not_to_move_is_refused(rng):
    with pytest.raises(TrucError, match="is to move"):
        move_values(Game(dealer=1).view(1), [Quirky()] * 2, rng)
