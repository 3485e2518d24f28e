"""Play A against B. Each deal is played twice, with the seats swapped."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from truc_agents.cli import common
from truc_agents.evaluation.duels import duel
from truc_agents.evaluation.saving import HANDS
from truc_agents.reports.wording import percent, reply_counts, signed
from truc_agents.work.progress import progress_bar
from truc_env.errors import normalise


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=common.AGENT_HELP)
    parser.add_argument("b", metavar="B", help="the same")
    parser.add_argument("--matches", type=common.count, default=10_000, help="default: 10000")
    parser.add_argument("--partner", metavar="AGENT", help="in teams, who sits beside A")
    parser.add_argument("--record", metavar="FILE", help="add every hand to this JSON Lines file")
    parser.add_argument(
        "--out", metavar="DIR", help="save as it goes; after a failure, the same command goes on"
    )
    parser.add_argument(
        "--low-variance", action="store_true", help="take out the luck, so that fewer hands will do"
    )
    common.add_playing(parser)


def run(args: Namespace) -> None:
    with progress_bar("playing") as progress:
        result = duel(
            args.a,
            args.b,
            args.rules,
            args.matches,
            args.seed,
            episode=args.episode,
            partner=args.partner,
            record=args.record,
            progress=progress,
            model=args.model,
            low_variance=args.low_variance,
            out=args.out,
            **common.rule_options(args),
        )
    if args.json:
        common.print_json(result)
        return
    played = f"{result.matches:,} matches, " if result.matches != result.hands else ""
    side = args.a if args.partner is None else f"{args.a} with {args.partner}"
    print(f"{side} against {args.b} in {result.rules.name}: {played}{result.hands:,} hands")
    print(f"win rate       {percent(result.win_rate, result.interval)}")
    print(f"points a hand  {signed(result.points_per_hand, result.points_interval)}")
    hand = normalise(args.episode) == "hand"
    if result.luck_removed is not None:
        figure = "points a hand" if hand else "win rate"
        print(f"The luck is taken out of the {figure}, by {result.luck_removed}.")
    if hand:
        print("Single hands are played for points: the win rate only counts the hands won.")
    print("The intervals are 95%, over the pairs of duplicate deals.")
    for line in reply_counts(result.replies):
        print(line)
    if args.out is not None:
        print(f"The hands are in {Path(args.out, HANDS)}.")
