"""Check a file of records against the rules. The exit status is 1 if any hand fails."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from truc_agents.cli import common
from truc_env import records
from truc_env.errors import TrucError, check_int
from truc_env.render.table import animation
from truc_env.render.text import describe, narrate
from truc_env.rules.actions import seat_name
from truc_env.system.files import os_errors, write_atomically
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view

_LISTED = 1000  # failures in the JSON result; all of them go to stderr


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="records, as JSON Lines")
    parser.add_argument("--show", action="store_true", help="print a hand move by move")
    parser.add_argument(
        "--gif", type=common.output(".gif"), metavar="FILE.gif", help="animate a hand"
    )
    parser.add_argument("--line", type=common.count, help="the hand on this line (default: first)")
    parser.add_argument("--seat", type=common.count, help="show the hand as this seat saw it")
    common.add_json(parser)


def run(args: Namespace) -> int:
    if args.show or args.gif or args.line is not None or args.seat is not None:
        replays = iter([_one(args)])
    else:
        replays = records.replay(args.file)
    hands = agree = 0
    failures: list[dict[str, object]] = []
    for replay in replays:
        hands += 1
        agree += replay.error is None
        if replay.error is not None:
            print(
                f"line {replay.line}: {replay.error}", file=sys.stderr if args.json else sys.stdout
            )
            if len(failures) < _LISTED:
                failures.append({"line": replay.line, "error": replay.error})
    if not hands:
        raise TrucError(f"{args.file} holds no records.")
    if args.json:
        common.print_json({"hands": hands, "agree": agree, "failures": failures})
    else:
        print(f"{agree:,} of {hands:,} hands agree with the rules.")
    return int(agree < hands)


def _one(args: Namespace) -> records.Replay:
    """Show or animate one hand, as far as it is legal."""
    wanted = ((n, text) for n, text in records.lines(args.file) if args.line in (None, n))
    found = next(wanted, None)
    if found is None:
        where = "" if args.line is None else f" on line {args.line}"
        raise TrucError(f"{args.file} has no record{where}.")
    replay = records.check(*found)
    hands: list[Hand] = []
    with suppress(TrucError):  # `replay` has the error
        for game in replay.games():
            hands.append(game.hand)
    if not hands:
        return replay
    if args.seat is not None:
        check_int("--seat", args.seat, 0, hands[0].rules.players - 1)
    views = [seat_view(hand, args.seat) for hand in hands]
    if args.gif:
        with os_errors("write", args.gif):
            if args.gif.exists() and args.gif.samefile(Path(args.file).expanduser()):
                raise TrucError(f"--gif would overwrite the records in {args.file}.")
        write_atomically(args.gif, animation(views))
    if args.show or not args.gif:
        out = sys.stderr if args.json else sys.stdout
        if hands[0].episode == "hand":
            print("This is a single hand, played for points.", file=out)
        print(describe(views[0]), end="\n\n", file=out)
        for number, event in enumerate(views[-1]["events"], 1):
            print(f"{number}. {seat_name(event['seat'])} {narrate(event)}", file=out)
        print(f"\n{describe(views[-1])}\n", file=out)
    return replay
