"""The flags that commands share, and how they print."""

import dataclasses
import json
import math
import sys
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from truc_agents.work.wording import printable
from truc_env.rules import PRESETS, Rules
from truc_env.system.files import user_path

AGENT_HELP = (
    "a built-in name, a checkpoint, a run or solution folder, llm:MODEL or module:attribute"
)


def count(text: str) -> int:
    """A whole number as people type it: 20000, 20_000 or 2e4."""
    try:
        return int(text)
    except ValueError:
        try:
            if float(text).is_integer():
                return int(float(text))
        except ValueError:
            pass
    raise ArgumentTypeError(f"{text[:40]!r} is not a whole number")


def add_rules(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rules", metavar="NAME|FILE", help=f"{', '.join(PRESETS)}, or a TOML file"
    )
    parser.add_argument("--players", type=count, metavar="2|4|6", help="change the number of seats")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        metavar="module:Class",
        help="the class of a checkpoint of your own network; once for each class",
    )


def add_judge(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--judge",
        metavar="AGENT",
        help="how the others are taken to play (default: equilibrium, or else champion or honest)",
    )


def add_episode(parser: ArgumentParser, default: str | None = "match") -> None:
    parser.add_argument(
        "--episode", default=default, metavar="match|hand", help=f"default: {default or 'match'}"
    )


def add_score(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("--score", nargs="+", metavar="N", help=f"{meaning}, as in 9 10 or 9-10")


def score(args: Namespace) -> list[Any] | None:
    if args.score is None:
        return None
    text = " ".join(args.score).translate(str.maketrans(",:", "  "))
    parts = text.split() if len(text.split()) > 1 else text.split("-")
    return [int(part) if part.removeprefix("-").isdecimal() else part for part in parts]


def add_seed(parser: ArgumentParser, default: int | None = 0) -> None:
    parser.add_argument(
        "--seed", type=count, default=default, help="the same seed, the same result"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_playing(parser: ArgumentParser) -> None:
    """Those of a command in which agents play."""
    for add in add_model, add_rules, add_episode, add_seed, add_json:
        add(parser)


def output(suffix: str) -> Callable[[str], Path]:
    """A file to write. Its ending is checked, so that a slip cannot overwrite an agent.

    So is the right to write it, which would otherwise come to light after the work.
    """

    def checked(text: str) -> Path:
        path = user_path(text)
        try:
            if path.suffix.lower() != suffix or path.is_dir():
                raise ArgumentTypeError(f"name a file that ends in {suffix}, not {text}")
            if path.exists():
                path.open("ab").close()
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            tempfile.NamedTemporaryFile(prefix=f".{path.name}", dir=folder).close()
        except OSError as error:
            raise ArgumentTypeError(f"cannot write {text}: {error.strerror}.") from None
        return path

    return checked


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=output(".html"), metavar="FILE.html", help="write a page")


def rule_options(args: Namespace) -> dict[str, Any]:
    return {} if args.players is None else {"players": args.players}


def as_data(value: Any) -> Any:
    """A result as JSON can hold it."""
    if isinstance(value, Rules):
        return value.options()
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.repr)
        return {name: as_data(getattr(value, name)) for name in fields}
    if isinstance(value, np.ndarray | np.generic):
        return as_data(value.tolist())
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Any, **more: Any) -> None:
    print(json.dumps(as_data(result) | as_data(more), default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are text, never markup. Outside a terminal no cell is cut or wrapped."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
