"""Play a match in the terminal. Type a card, truc, retruc, accept or fold, or a move's number."""

from argparse import ArgumentParser, Namespace

import numpy as np

from truc_agents.cli import common
from truc_agents.policies.acting import act
from truc_agents.policies.loading import default_opponent, load_all
from truc_env.errors import TrucError, seed_sequence
from truc_env.policy import Policy, ask
from truc_env.render.text import describe, narrate, outcome, side_name
from truc_env.rules.actions import CALLS
from truc_env.tables.game import Game
from truc_env.views.hand import Hand

_USER = 0
_NAMES = {2: ("you", "agent"), 4: ("you", "right", "partner", "left")}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agent",
        nargs="?",
        metavar="AGENT",
        help=f"{common.AGENT_HELP} (default: champion, or honest where there is none)",
    )
    parser.add_argument("--hints", action="store_true", help="show what the agent would do for you")
    parser.add_argument("--reveal", action="store_true", help="show all cards after each hand")
    parser.add_argument("--record", metavar="FILE", help="add each hand to this JSON Lines file")
    common.add_rules(parser)
    common.add_episode(parser)
    common.add_seed(parser, None)


def run(args: Namespace) -> None:
    options = common.rule_options(args)
    name = args.agent or default_opponent(args.rules, **options)
    (agent,), rules = load_all([name], args.rules, **options)
    game = Game(rules, args.episode, args.seed, record=args.record)
    rng, names = np.random.default_rng(seed_sequence(args.seed, 1)), _NAMES[rules.players]
    print(f"{rules.name} against {name}. Ranks, weak to strong: {' '.join(rules.ranks)}.")
    print("Type a move or its number. Ctrl-C or quit leaves.")
    try:
        while game.seat is not None:
            seat, index = game.seat, len(game.hand.moves)
            if seat == _USER:
                _users_move(game, agent if args.hints else None)
            else:
                game.play(act(agent, game.view(), rng))
            hand = game.hand if game.hand.moves else game.last_hand
            assert hand is not None
            if seat != _USER:
                print(f"{names[seat]} {narrate(hand, index, _USER)}")
            if hand.seat is None:
                _close_hand(hand, args.reveal)
    except (KeyboardInterrupt, EOFError):
        print("\nYou left at {}-{}.".format(*game.score))
        return
    verdict = "Nobody wins" if game.winner is None else ("You win", "You lose")[game.winner]
    print("{}, {}-{}.".format(verdict, *game.score))


def _users_move(game: Game, adviser: Policy | None) -> None:
    moves = game.move_actions()
    print(f"\n{describe(game.hand, _USER, _NAMES[game.rules.players])}")
    if adviser is not None:
        chances = ask(adviser, game.view())[0]
        named = {action: move for move, action in reversed(moves.items())}
        likely = sorted((a for a in named if chances[a] >= 0.005), key=lambda a: -chances[a])
        print("Hint:", ", ".join(f"{named[action]} {chances[action]:.0%}" for action in likely))
    listed = sorted(moves, key=lambda move: move in CALLS)  # the cards first
    numbered = {str(number): move for number, move in enumerate(listed, 1)}
    while True:
        print("  ".join(f"[{number}] {move}" for number, move in numbered.items()))
        typed = input("> ").strip()
        if typed.lower() in ("q", "quit", "exit"):
            raise EOFError
        if typed.isdigit() and typed not in numbered:
            print(f"Pick a number from 1 to {len(numbered)}, or type a card with its suit.")
        elif typed:
            try:
                return game.play(numbered.get(typed, typed))
            except TrucError as error:
                if game.move_actions() != moves:  # the move was made, and its record failed
                    raise
                print(str(error).replace("player_0", "You").partition(" Legal moves")[0])


def _close_hand(hand: Hand, reveal: bool) -> None:
    names = _NAMES[hand.rules.players]
    print(f"\nHand over: {outcome(hand, names)}")
    if reveal:
        for name, cards in zip(names, hand.dealt, strict=True):
            print(f"  {name} had {' '.join(cards)}")
    totals = (f"{side_name(hand, s, names)} {hand.score[s] + hand.points[s]}" for s in (0, 1))
    print(f"---- {', '.join(totals)} ----")
