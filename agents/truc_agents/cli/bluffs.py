"""Measure how an agent bluffs, or the players in a file of records. Or solve for its worth."""

from argparse import ArgumentParser, Namespace

from truc_agents.analysis.bluffs.bluffing import MATCHES, bluffs
from truc_agents.analysis.bluffs.worth import bluffing_worth
from truc_agents.cli import common
from truc_agents.policies.scripted import WEAK
from truc_agents.reports import bluff_tables
from truc_agents.work.progress import progress_bar
from truc_env.errors import TrucError, normalise
from truc_env.system.files import write_atomically

_NOT_WITH_WORTH = (
    "opponent",
    "matches",
    "solution",
    "checkpoints",
    "seat",
    "report",
    "csv",
    "seed",
    "model",
)


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agent", nargs="?", metavar="AGENT", help=f"{common.AGENT_HELP}; or records"
    )
    parser.add_argument("--opponent", metavar="AGENT", help="default: itself")
    parser.add_argument("--matches", type=common.count, help=f"default: {MATCHES}")
    parser.add_argument(
        "--threshold",
        type=float,
        default=WEAK,
        help="a raise below this strength is a bluff (default: 1/3)",
    )
    parser.add_argument(
        "--solution", metavar="DIR", help="equilibrium, or from truc solve: show its figures too"
    )
    parser.add_argument("--checkpoints", action="store_true", help="follow a run through training")
    parser.add_argument("--seat", type=common.count, help="of records: only this seat")
    parser.add_argument(
        "--worth",
        action="store_true",
        help="with no agent: solve for the points lost by never bluffing",
    )
    parser.add_argument(
        "--csv", type=common.output(".csv"), metavar="FILE.csv", help="write the decisions"
    )
    common.add_report(parser)
    common.add_model(parser)
    common.add_rules(parser)
    common.add_episode(parser, None)
    common.add_seed(parser, None)
    common.add_json(parser)


def run(args: Namespace) -> None:
    if args.worth == (args.agent is not None):
        raise TrucError("name an agent or a file of records, or else give --worth without one.")
    if args.worth:
        return _worth(args)
    with progress_bar("measuring") as progress:
        result = bluffs(
            args.agent,
            args.rules,
            args.matches,
            args.seed,
            opponent=args.opponent,
            episode=args.episode,
            threshold=args.threshold,
            solution=args.solution,
            checkpoints=args.checkpoints,
            seat=args.seat,
            progress=progress,
            model=args.model,
            **common.rule_options(args),
        )
    try:
        if args.json:
            common.print_json(result)
        else:
            print(bluff_tables.summary(result), result.style, sep="\n")
            listed = [
                bluff_tables.measures(result),
                *bluff_tables.side_measures(result),
                bluff_tables.strengths(result),
                bluff_tables.parts(result, brief=True),
            ]
            if result.history:
                listed.append(bluff_tables.history(result))
            for table in listed:
                print()
                common.print_table(*table)
    finally:  # also if the reader of a pipe has gone
        if args.csv:
            write_atomically(args.csv, result.csv().encode("utf-8-sig"))
        if args.report:
            from truc_agents.reports.pages import bluffs_page

            write_atomically(args.report, bluffs_page(result).encode())


def _worth(args: Namespace) -> None:
    for name in _NOT_WITH_WORTH:
        if getattr(args, name) is not None and getattr(args, name) is not False:
            raise TrucError(f"--worth solves the game and plays no hands, so it takes no --{name}.")
    if args.episode is not None and normalise(args.episode) != "hand":
        raise TrucError("--worth solves one hand, so its --episode can only be hand.")
    rules = "catalan" if args.rules is None else args.rules
    with progress_bar("solving") as progress:
        options = common.rule_options(args)
        worth = bluffing_worth(rules, threshold=args.threshold, progress=progress, **options)
    if args.json:
        common.print_json(worth)
        return
    print(
        f"A player who may not raise below strength {worth.threshold:.3g} loses, in points a hand:"
    )
    print(
        f"{worth.mean:.4f} on average, {worth.leader:.4f} leading and {worth.dealer:.4f} dealing."
    )
    print(f"Each figure is within {worth.error:.4f} of the truth.")
