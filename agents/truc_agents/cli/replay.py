"""Check a file of records against the rules. The exit status is 1 if any hand fails."""

import sys
from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_env import records
from truc_env.errors import TrucError, check_int
from truc_env.files import write_atomically
from truc_env.render.table import animation
from truc_env.render.text import describe, narrate
from truc_env.rules.actions import seat_name
from truc_env.views.hand import Hand

_LISTED = 1000  # failures in the JSON result; all of them go to stderr


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="records, as JSON Lines")
    parser.add_argument("--show", action="store_true", help="print a hand move by move")
    parser.add_argument(
        "--gif", type=common.output(".gif"), metavar="FILE.gif", help="animate a hand"
    )
    parser.add_argument("--line", type=common.count, help="the hand on this line (default: first)")
    parser.add_argument("--seat", type=common.count, help="show only what this seat sees")
    common.add_json(parser)


def run(args: Namespace) -> int:
    if args.show or args.gif or args.line is not None:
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
            failures += [{"line": replay.line, "error": replay.error}] * (len(failures) < _LISTED)
    if not hands:
        raise TrucError(f"{args.file} holds no records.")
    if args.json:
        common.print_json({"hands": hands, "agree": agree, "failures": failures})
    else:
        print(f"{agree:,} of {hands:,} hands agree with the rules.")
    return int(agree < hands)


def _one(args: Namespace) -> records.Replay:
    """Show or animate one hand, as far as it is legal."""
    found = next(
        (n_text for n_text in records.lines(args.file) if args.line in (None, n_text[0])), None
    )
    if found is None:
        raise TrucError(
            f"{args.file} has no record on line {args.line if args.line is not None else 1}."
        )
    replay = records.check(*found)
    steps: list[Hand] = []
    try:
        for game in replay.games():
            steps.append(game.hand)
    except TrucError:
        if not steps:
            return replay
    seat = (
        None if args.seat is None else check_int("--seat", args.seat, 0, steps[0].rules.players - 1)
    )
    if args.gif:
        write_atomically(args.gif, animation(steps, seat))
    if args.show or not args.gif:
        out = sys.stderr if args.json else sys.stdout
        print(describe(steps[0], seat), end="\n\n", file=out)
        for index, hand in enumerate(steps[1:]):
            print(
                f"{index + 1}. {seat_name(hand.moves[index][0])} {narrate(hand, index, seat)}",
                file=out,
            )
        print(f"\n{describe(steps[-1], seat)}\n", file=out)
    return replay
