"""Ask an agent the same 1,000 positions as every other, and price each of its answers."""

from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_agents.evaluation.quiz.rows import QUIZ_SIZE
from truc_agents.evaluation.quiz.scoring import quiz
from truc_agents.reports import quiz_tables
from truc_agents.work.progress import progress_bar


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=common.AGENT_HELP)
    parser.add_argument(
        "--count", type=common.count, default=QUIZ_SIZE, help="ask only the first so many"
    )
    parser.add_argument(
        "--out", metavar="DIR", help="save as it goes; after a failure, the same command goes on"
    )
    common.add_model(parser)
    common.add_seed(parser)
    common.add_json(parser)


def run(args: Namespace) -> None:
    with progress_bar("asking") as progress:
        given = {"out": args.out, "seed": args.seed, "model": args.model}
        result = quiz(args.agent, args.count, progress=progress, **given)
    if args.json:
        common.print_json(result)
        return
    print(*quiz_tables.summary(result), sep="\n", end="\n\n")
    common.print_table(*quiz_tables.kinds(result))
    print("\nThe intervals are 95%, over the positions.")
