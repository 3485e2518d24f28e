"""Play a match in the terminal. Type a card, a call in the game's own words, or a move's number."""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.lineup import DuplicateLineup
from truc_agents.analysis.reviewing import review
from truc_agents.cli import common
from truc_agents.cli.review import show
from truc_agents.policies.language.speaker import Speaker
from truc_agents.policies.loading import Models, default_opponent, load_agents
from truc_agents.reports.wording import reply_counts
from truc_agents.work.wording import one_line
from truc_env.agents.player import is_player
from truc_env.agents.policy import sample
from truc_env.engine.state import Array
from truc_env.errors import IllegalMove, TrucError, seed_sequence
from truc_env.render.replies import with_replies
from truc_env.render.text import SEAT_NAMES, declared, describe, narrate, outcome, scoreline, spoken
from truc_env.rules import Rules, customs
from truc_env.rules.actions import CALL_WORDS, parse_move, seat_name
from truc_env.rules.constants import NONE
from truc_env.system.files import append_json
from truc_env.tables.game import Game
from truc_env.views.seat import SeatView, seat_view

_USER = 0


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
    common.add_model(parser)
    common.add_rules(parser)
    common.add_episode(parser)
    common.add_seed(parser, None)


def run(args: Namespace) -> None:
    options = common.rule_options(args)
    name = default_opponent(args.rules, **options) if args.agent is None else args.agent
    (agent,), rules = load_agents(
        [name], args.rules, model=args.model, episode=args.episode, **options
    )
    game = Game(rules, args.episode, args.seed)
    if args.record is not None:
        append_json(args.record, [])
    print(f"{rules.name} against {name}. Ranks, weak to strong: {' '.join(rules.ranks)}.")
    if rules.signals:
        usual = (
            f"{n} {each.meaning}" for n, each in enumerate(customs.code(rules)) if each.meaning
        )
        print(f"By custom a gesture shows your best card: {', '.join(usual)}.")
    print("Type a move or its number. Ctrl-C or quit leaves.")
    try:
        finished = _play(game, DuplicateLineup([agent] * rules.players), args)
    except (KeyboardInterrupt, EOFError):
        print("\nYou left at {}-{}.".format(*game.score))
        return
    verdict = "Nobody wins" if game.winner is None else ("You win", "You lose")[game.winner]
    replies = {name: agent.replies} if isinstance(agent, Speaker) else {}
    print("{}, {}-{}.".format(verdict, *game.score), *reply_counts(replies), sep="\n")
    # Whoever gave the hints judges, so that the review does not call its best hint a mistake.
    _offer_review(finished, name if args.hints and not is_player(agent) else None, args.model)


def _play(game: Game, lineup: DuplicateLineup, args: Namespace) -> list[dict[str, Any]]:
    """Gives the hands' records. The agent also has the user's seat, from which it gives hints."""
    rng, names = np.random.default_rng(seed_sequence(args.seed, 1)), SEAT_NAMES[game.rules.players]
    tables, finished = game._tables, list[dict[str, Any]]()
    while (seat := game.seat) is not None:
        if seat == _USER:
            _users_move(game, lineup.chances(tables, tables.all)[0] if args.hints else None)
        else:
            game.play(int(sample(lineup.chances(tables, tables.all), rng)[0]))
        hand = game.hand if game.hand.moves else game.last_hand
        assert hand is not None
        view = seat_view(hand, _USER)
        event = view["events"][-1]
        if seat != _USER:
            aloud = event["move"] != "signal" and event["word"] not in (None, event["move"])
            print(f"{names[seat]} {narrate(event)}" + (f': "{event["word"]}!"' if aloud else ""))
        declares = event["envit"] if game.rules.declare == "now" else view["outcome"] is not None
        if declares and declared(view):
            print(f"Counts: {declared(view, names)}.")
        if view["outcome"] is None:
            continue
        lineup.tell(*game._ended())
        said = {n: s for n, s in lineup.said[0, len(finished)].items() if hand.moves[n][0] != _USER}
        finished.append(with_replies(hand.record(), said))
        if args.record is not None:
            append_json(args.record, finished[-1:])
        print(f"\nHand over: {outcome(view, names)}")
        if args.reveal:
            _print_cards(seat_view(hand))
            for move, each in said.items():
                print(f"  {names[hand.moves[move][0]]} replied: {one_line(each.texts[-1])}")
        print(f"---- {scoreline(view, view['outcome']['score'], names)} ----")
    return finished


def _offer_review(hands: list[dict[str, Any]], judge: str | None, model: Models) -> None:
    try:
        print("\nReview your play? [y/N] ", end="", file=sys.stderr, flush=True)
        if input().strip().lower() not in ("y", "yes"):
            return
    except (KeyboardInterrupt, EOFError):
        return print(file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        append_json(path := Path(folder, "hands.jsonl"), hands)
        result = review(path, seat=_USER, judge=judge, model=None if judge is None else model)
    print(f"\nYou were {seat_name(_USER)}.")
    show(result, "hand")


def _users_move(game: Game, chances: Array | None) -> None:
    view = seat_view(game.hand, _USER)
    print(f"\n{describe(view, SEAT_NAMES[game.rules.players])}")
    if chances is not None:
        named = {action: move for move, action in reversed(game.move_actions().items())}
        likely = sorted((a for a in named if chances[a] >= 0.005), key=lambda a: -chances[a])
        print("Hint:", ", ".join(f"{named[action]} {chances[action]:.0%}" for action in likely))
    moves = sorted(view["legal_moves"], key=lambda move: move in CALL_WORDS)  # the cards first
    listed = {move: spoken(view, game.rules, move) for move in moves}
    while True:
        move = _read_move(game.rules, listed)
        try:
            return game.play(move)
        except IllegalMove as error:
            print(str(error).replace("player_0", "You").partition(" Legal moves")[0])


def _read_move(rules: Rules, listed: dict[str, str]) -> str:
    """Ask until the user names a move, legal or not."""
    numbered = {str(number): move for number, move in enumerate(listed, 1)}
    while True:
        shown = (m if listed[m] == m else f"{m} ({listed[m]})" for m in listed)
        print("  ".join(f"[{number}] {move}" for number, move in enumerate(shown, 1)))
        typed = input("> ").strip()
        if typed.lower() in ("q", "quit", "exit"):
            raise EOFError
        move = numbered.get(typed, typed)
        try:
            parse_move(rules, NONE, move)
        except TrucError as error:
            if typed.isdigit():
                print(f"Pick a number from 1 to {len(numbered)}, or type a card with its suit.")
            elif typed:
                print(error)
        else:
            return move


def _print_cards(view: SeatView) -> None:
    """What each seat was dealt: the cards that it played, and those that it kept."""
    for seat, name in enumerate(SEAT_NAMES[len(view["hands"])]):
        played = [event["card"] for event in view["events"] if event["seat"] == seat]
        print(f"  {name} had", *filter(None, played + view["hands"][seat]))
