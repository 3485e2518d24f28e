"""Train recipes over several seeds, and compare them. A list in a config varies a setting."""

from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_agents.cli.train import add_settings, settings_of
from truc_agents.work.progress import progress_bar
from truc_agents.work.wording import printable

_OWN = ("matches", "threads")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="CONFIG|RUN", help="a TOML file, a run, or a folder of runs"
    )
    parser.add_argument("--seeds", type=common.count, help="runs of each (default: 3, or as given)")
    parser.add_argument("--out", metavar="DIR", help="for runs and results (default: runs/compare)")
    parser.add_argument(
        "--benchmark", action="store_true", help="add its baselines, and use its games and budget"
    )
    parser.add_argument(
        "--matches", type=common.count, help="head to head, for each seed (default: 10000)"
    )
    parser.add_argument("--threads", type=common.count, help="runs at a time (default: all cores)")
    parser.add_argument("--on", metavar="ray[:ADDRESS]|slurm", help="send the runs to a cluster")
    common.add_json(parser)
    add_settings(parser, "for every config", _OWN)


def run(args: Namespace) -> None:
    from truc_agents.reports import comparison_tables as tables
    from truc_agents.reports.comparison_files import FIGURES, PAGE, TABLE, compare

    given = {name: value for name, value in settings_of(args).items() if value is not None}
    given["executor"] = args.on
    with progress_bar("comparing") as progress:
        result = compare(
            args.sources, args.seeds, args.out, benchmark=args.benchmark, progress=progress, **given
        )
    if args.json:
        common.print_json(result)
        return
    print(f"{tables.title(result)}.")
    for game, groups in result.games().items():
        print(f"\n{game}. {tables.method(result, groups[0])}\n")
        common.print_table(*tables.finals(groups))
        if len(groups) > 1:
            print("", *map(printable, tables.findings(result, game)), sep="\n")
            print(f"\n{tables.head_to_head_caption(result, game)}")
            common.print_table(*tables.head_to_head(result, game))
        print()
        common.print_table(*tables.bluffing(groups))
    files = f"{PAGE}, {TABLE} and {FIGURES}/"
    print(f"\n{printable(str(result.folder))} has {files}.")
