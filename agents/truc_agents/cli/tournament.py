"""Play all pairs of agents on duplicate deals, and rate them."""

from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_agents.evaluation.tournaments import tournament
from truc_agents.reports import tournament_tables
from truc_agents.work.progress import progress_bar
from truc_agents.work.wording import printable
from truc_env.system.files import write_atomically


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=common.AGENT_HELP)
    parser.add_argument("--matches", type=common.count, default=2000, help="a pair (default: 2000)")
    parser.add_argument(
        "--checkpoints",
        action="store_true",
        help="a run folder stands for all its checkpoints, as it does when alone",
    )
    parser.add_argument("--ladder", action="store_true", help="add the built-in agents")
    parser.add_argument("--exploitability", action="store_true", help="add each agent's exact one")
    parser.add_argument(
        "--csv", type=common.output(".csv"), metavar="FILE.csv", help="write a table"
    )
    common.add_report(parser)
    common.add_playing(parser)


def run(args: Namespace) -> None:
    with progress_bar("playing") as progress:
        result = tournament(
            args.agents,
            args.rules,
            args.matches,
            args.seed,
            episode=args.episode,
            checkpoints=args.checkpoints,
            ladder=args.ladder,
            exploitability=args.exploitability,
            progress=progress,
            model=args.model,
            **common.rule_options(args),
        )
    try:
        if args.json:
            common.print_json(result)
        else:
            print(tournament_tables.summary(result), end="\n\n")
            common.print_table(*tournament_tables.standings(result))
            print(f"\n{tournament_tables.pairs_caption(result)}")
            common.print_table(*tournament_tables.pairs(result))
            print("", *tournament_tables.findings(result), sep="\n")
    finally:  # also if the reader of a pipe has gone
        if args.csv:
            write_atomically(args.csv, printable(result.csv()).encode("utf-8-sig"))
        if args.report:
            from truc_agents.reports.pages import tournament_page

            write_atomically(args.report, tournament_page(result).encode())
