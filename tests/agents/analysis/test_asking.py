import numpy as np
import pytest

import brute_force
import truc_agents
from support import Quirky, random_actions, random_rules
from truc_agents.analysis import judges
from truc_agents.analysis.judges import judging
from truc_agents.analysis.position import position_of
from truc_agents.solver.strategies import views_between
from truc_agents.solver.tree import Forest
from truc_env import Game, Rules
from truc_env.agents.policy import ask
from truc_env.views.seat import seat_view

TINY = Rules.load("mini", suits="oce")
TURNED = Rules.load("mini", ranks="23", trumps="turned", stakes=(1, 3))
HIDING = Rules.load(TINY, face_down=True, reraise=True, brink=True, three_ties="nobody", target=3)


@pytest.mark.slow
def test_a_tighter_solve_moves_few_values_also_where_the_equilibrium_hardly_goes(mini_hand):
    """Without the trembling and the anchor, it moves 14% by over 0.05, and 9% by over 0.3."""
    rules, found = Rules.load("mini"), []
    tree = Forest(rules, idle_folds=False)[0, 0]
    views = views_between(rules, tree, (0, 0), 0, len(tree.nodes))[0]
    for name in "equilibrium", mini_hand.folder:
        with judging(truc_agents.load(name, rules, episode="hand"), rules, "hand", 0, 0) as judge:
            found.append(judge.values(views)[0].values[:, 1:])
    moved = abs(found[0] - found[1])[views.mask[:, 1:] == 1]
    assert (moved > 0.05).mean() < 0.1
    assert (moved > 0.3).mean() < 0.035


def test_after_moves_that_the_equilibrium_hardly_makes_no_value_is_called_exact(truc, mini_hand):
    words = "ask", "--rules", "mini", "--episode", "hand", "--hand", "2,2,2", "--moves"
    usual, tight = (
        truc(*words, "A,raise,accept", "--json", "--judge", judge).json
        for judge in ("equilibrium", mini_hand.folder)
    )
    assert (usual["exact"], usual["off_path"]) == (False, ["opponent"])
    assert usual["moves"][0]["value"] == pytest.approx(tight["moves"][0]["value"], abs=0.05)
    assert "not exact" in truc(*words, "A,raise,accept").out


def test_an_interval_in_a_match_covers_the_error_of_the_table_of_chances(monkeypatch):
    monkeypatch.setattr(judges, "_TABLE_HANDS", 4000)
    asked = {"hand": "A,A,2", "moves": "raise", "score": (1, 0), "judge": "honest"}
    answers = [truc_agents.ask(None, "mini", seed=seed, **asked) for seed in range(8)]
    folds = [next(each for each in answer.moves if each.move == "fold") for answer in answers]
    mean = np.mean([each.value for each in folds])  # a fold's value is a cell of that table
    assert sum(each.interval[0] < mean < each.interval[1] for each in folds) >= 6


@pytest.mark.parametrize(
    ("rules", "episode"), [(TINY, "match"), (HIDING, "hand"), (TURNED, "hand")]
)
@pytest.mark.slow
def test_exact_values_are_those_of_playing_out_every_deal(rules, episode, rng):
    policy, seen = truc_agents.load("equilibrium", rules, episode=episode), []

    with judging(policy, rules, episode, 0, 0) as judge:
        for seed in range(14):
            score = rng.integers(rules.target, size=2).tolist()
            game = Game(rules, "hand", seed, dealer=1, score=score)
            while not game.over:
                seat, view = game.seat, game.view()

                def payoff(end, seat=seat, score=score):
                    ours, theirs = end[seat], end[1 - seat]
                    if episode == "hand":
                        return ours - score[seat] - theirs + score[1 - seat]
                    over = max(end) >= rules.target
                    return (
                        float(ours > theirs) if over else policy.chances()[1 - seat, ours, theirs]
                    )

                if game.hand.moves or not seed:  # a first move takes brute force long
                    expected = brute_force.move_values(policy, game, payoff)
                    values, off_path = judge.values(view, known=True)
                    assert np.array_equal(np.isfinite(values.values), view.mask)
                    assert off_path[0] == (not expected)
                    for action in expected:
                        assert values.values[0, action] == pytest.approx(expected[action], abs=2e-3)
                    seen.append(bool(expected))
                game.play(random_actions(view.mask, rng)[0])
    assert 0 < seen.count(False) < seen.count(True)


def test_a_typed_position_is_the_view_of_the_real_game(rng):
    for seed in range(60):
        rules = random_rules(rng)
        game = Game(rules, "hand", seed, score=rng.integers(rules.target, size=2).tolist())
        while not game.over:
            seat, hand = game.seat, game.hand
            shown = seat_view(hand, seat)["events"]
            unseen = {"card": "down", "signal": "signal"}
            moves = [
                move
                if event["card"] or event["signal"] is not None
                else unseen.get(event["move"], move)
                for event, (_, move) in zip(shown, hand.moves, strict=True)
            ]
            partners = [(seat + step) % rules.players for step in range(2, rules.players, 2)]
            cards = [c for s in partners for c in (hand.dealt, hand.held)[seed % 2][s]]
            said = ["good" if n is None else n for _, n in (hand.envit or {}).get("said", [])]
            at = position_of(
                rules,
                " ".join((hand.dealt, hand.held)[seed % 2][seat]).upper(),
                ", ".join(moves),
                hand.score[:: -1 if seat & 1 else 1],
                (seat - hand.dealer - 1) % rules.players,
                hand.turned,
                cards if hand.open_sides[seat & 1] else None,
                said or None,
            )
            assert at.own.views(rules).records[-1] == game.view().records[0]
            game.play(random_actions(game.view().mask, rng)[0])


def test_cards_and_moves_read_as_people_type_them():
    def asked(hand, moves):
        answer = truc_agents.ask(rules="mini", hand=hand, moves=moves, episode="hand")
        return answer.position, [(move.value, move.probability) for move in answer.moves]

    clean = asked(["3o", "2c", "Ab"], ["Ab", "raise", "accept", "2e", "2o"])
    for hand in ("3o,2c,Ab", " 3O 2C ab ", "3o2cAb", "32A", "3; 2"):
        assert asked(hand, "a  Truc!, CALL 2 2") == clean


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--hand 3o,7c", "name the 3 cards dealt to you, not 2"),
        ("--hand 3o,3o,4b", "3o is there twice"),
        ("--hand 3o,7c,4b --moves 3o", "3o is there twice"),
        ("--hand 3o,7c,9b", "not a card of this deck"),
        ("--hand 333 --moves 4,5,6", "not in your hand"),
        ("--hand 333 --moves 3,3,3", "5 cards of rank 3"),
        ("--hand 3o,7c,4b --moves accept", "no raise waits for an answer"),
        ("--hand 3o,7c,4b --moves raise,5o", "must accept or fold first"),
        ("--hand 3o,7c,4b --moves raise,fold", "the hand is over"),
        ("--hand 3o,7c,4b --moves shout", "is not a move"),
        ("--hand 3o,7c,4b --moves 5o --position 0", "the turn of position 1"),
        ("--hand 3o,7c,4b --score 12 0", "from 0 to 11"),
        ("--hand 3o,7c,4b --turned 5o", "no card is turned"),
        ("--hand 3o,7c,4b --partner 2o,2c,2b", "do not see a partner"),
        ("--hand 3d,7c,4h --rules le-truc", "name it, as turned"),
        ("--hand 3d,7c,4h --rules le-truc --turned 4h", "4h is there twice"),
        ("--hand 3,7,5 --rules le-truc --turned 4h", "the suit of a 5 matters"),
        ("--hand 3,7,6 --rules le-truc --turned 4h --score 11 0", "name them too"),
    ],
)
def test_an_impossible_position_gets_its_reason(truc, line, message):
    result = truc("ask", *line.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_it_gives_the_agents_probabilities_beside_the_equilibriums_and_who_holds_what():
    answer = truc_agents.ask(Quirky(), "mini", hand="A,A,3", episode="hand")
    view = Game("mini", dealer=1, hands=[["Ao", "Ac", "3o"], ["2o", "2c", "2b"]]).view()
    chances = {move.move: move.probability for move in answer.moves}
    assert [chances[move] for move in ("fold", "raise", "A", "3")] == pytest.approx(
        ask(Quirky(), view)[0, [0, 2, 3, 5]]
    )
    assert (answer.exact, answer.off_path) == (True, [])
    for move in answer.moves:
        assert move.judge_probability < 0.05 or move.value > answer.moves[0].value - 0.02
    assert answer.holdings[0].cards["A"] == pytest.approx(1 - (7 * 6 * 5) / (9 * 8 * 7))


def test_it_says_where_the_equilibrium_never_goes(truc):
    words = "ask", "--rules", "mini", "--episode", "hand", "--hand"
    assert "never" not in truc(*words, "333", "--moves", "raise").out
    assert (
        "never gets here with your cards"
        in truc(*words, "AAA", "--moves", "3,A,raise,accept,3").out
    )


def test_teams_get_estimates_whose_intervals_cover_a_finer_one():
    settings = {"hand": "3d,7c,5h", "turned": "4h", "moves": "Qs,raise", "episode": "hand"}
    first, second = (truc_agents.ask(rules="le-truc", seed=seed, **settings) for seed in (0, 1))
    assert (first.exact, first.judge, len(first.holdings)) == (False, "champion", 3)
    others = {move.move: move.value for move in second.moves}
    for move in first.moves:
        assert abs(move.value - others[move.move]) <= 1.5 * np.ptp(move.interval) < 0.6


def test_a_hand_on_the_brink_is_exact_though_the_whole_match_is_out_of_reach(monkeypatch):
    monkeypatch.setattr("truc_agents.solver.size._QUICK_SETS", 0)
    rules = Rules.load(TURNED, brink=True, three_ties="nobody")
    position = {"hand": "2o,2c,3o", "turned": "2e", "rules": rules}
    assert not truc_agents.ask(score=(0, 0), **position).exact
    answer = truc_agents.ask(score=(3, 2), **position)
    assert (answer.exact, answer.judge) == (True, "equilibrium")
    whole = truc_agents.ask(score=(3, 2), judge="equilibrium", **position)
    assert answer.moves == whole.moves
