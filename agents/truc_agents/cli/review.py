"""Judge every decision in a file of records: what it lost, and what was luck."""

from argparse import ArgumentParser, Namespace

from truc_agents.analysis.decisions import Decision
from truc_agents.analysis.reviewing import Review, review
from truc_agents.cli import common
from truc_agents.reports import review_tables
from truc_agents.work.progress import progress_bar
from truc_agents.work.wording import worth
from truc_env.errors import TrucError
from truc_env.system.files import write_atomically


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="records, from --record")
    parser.add_argument(
        "--side", metavar="0|1|a|b", help="only this side; a and b are the agents of truc eval"
    )
    parser.add_argument("--seat", type=common.count, help="only this seat's decisions")
    parser.add_argument("--all", action="store_true", help="first list every decision's loss")
    common.add_judge(parser)
    common.add_report(parser)
    common.add_model(parser)
    common.add_rules(parser)
    parser.add_argument("--episode", metavar="match|hand", help="default: that of the records")
    common.add_seed(parser)
    common.add_json(parser)


def run(args: Namespace) -> None:
    if args.all and args.json:
        raise TrucError("--all lists the decisions as text, so it does not go with --json.")

    def listed(each: Decision) -> None:
        lost = worth(each.loss, each.interval, each.episode)
        print(f"line {each.line}, move {each.move + 1}, loses {lost}: {each.description}")

    with progress_bar("reviewing", not args.all) as progress:
        result = review(
            args.file,
            args.rules,
            side=args.side,
            seat=args.seat,
            judge=args.judge,
            episode=args.episode,
            seed=args.seed,
            each=listed if args.all else None,
            progress=progress,
            model=args.model,
            **common.rule_options(args),
        )
    try:
        common.print_json(result) if args.json else show(result)
    finally:  # also if the reader of a pipe has gone
        if args.report:
            from truc_agents.reports.pages import review_page

            write_atomically(args.report, review_page(result, args.file).encode())


def show(result: Review, unit: str = "line") -> None:
    print(*review_tables.summary(result), sep="\n", end="\n\n")
    common.print_table(*review_tables.figures(result))
    if not result.mistakes:
        print("\nNo mistake was found.")
        return
    print()
    common.print_table(*review_tables.kinds(result))
    print("\nThe worst:")
    print(*(f"- {unit} {each.line}: {each.description}" for each in result.mistakes), sep="\n")
