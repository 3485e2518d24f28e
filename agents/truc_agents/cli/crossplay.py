"""Partner each team agent with each other one, to see whether they share their conventions."""

from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_agents.evaluation.crossplay import crossplay
from truc_agents.reports import crossplay_tables
from truc_agents.work.progress import progress_bar
from truc_env.system.files import write_atomically


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=common.AGENT_HELP)
    parser.add_argument("--opponent", default="honest", metavar="AGENT", help="default: honest")
    parser.add_argument("--matches", type=common.count, default=2000, help="a pair (default: 2000)")
    common.add_report(parser)
    common.add_playing(parser)


def run(args: Namespace) -> None:
    given = {name: getattr(args, name) for name in ("episode", "opponent", "model")}
    with progress_bar("playing") as progress:
        given |= {"progress": progress, **common.rule_options(args)}
        result = crossplay(args.agents, args.rules, args.matches, args.seed, **given)
    if args.report:
        from truc_agents.reports.pages import crossplay_page

        write_atomically(args.report, crossplay_page(result).encode())
    if args.json:
        common.print_json(result)
        return
    print(crossplay_tables.summary(result), end="\n\n")
    common.print_table(*crossplay_tables.pairs(result))
