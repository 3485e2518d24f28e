"""Write positions as JSON Lines, each with its prompt and the exact value of every move."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from truc_agents.cli import common
from truc_agents.evaluation.quiz.positions import positions
from truc_agents.work.progress import progress_bar
from truc_env import Rules, TrucError
from truc_env.system.files import write_atomically


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--count", type=common.count, default=1000, help="default: 1000")
    parser.add_argument("--out", type=common.output(".jsonl"), required=True, metavar="FILE.jsonl")
    common.add_rules(parser)
    common.add_episode(parser, "hand")
    common.add_score(parser, "in matches, only this score: the leader's and the dealer's")
    common.add_seed(parser)
    common.add_json(parser)


def run(args: Namespace) -> None:
    if args.out.exists() and not _holds_positions(args.out):
        raise TrucError(f"{args.out} holds something other than positions. Choose a new file.")
    rules = Rules.load(args.rules or "catalan", **common.rule_options(args))
    lines, kinds = [], Counter[str]()
    with progress_bar("writing") as progress:
        for row in positions(rules, args.episode, args.count, args.seed, common.score(args)):
            lines.append(f"{json.dumps(row)}\n")
            kinds[row["kind"]] += 1
            progress(len(lines) / args.count)
    write_atomically(args.out, "".join(lines).encode())
    if args.json:
        common.print_json({"file": args.out, "positions": len(lines), "kinds": dict(kinds)})
        return
    print(f"{len(lines):,} positions of {rules.name} are in {args.out}.")
    common.print_table(["kind", "positions"], kinds.items())


def _holds_positions(path: Path) -> bool:
    """Records end in .jsonl too, and must not be written over."""
    with path.open("rb") as file:
        return b'{"prompt": '.startswith(file.read(11))
