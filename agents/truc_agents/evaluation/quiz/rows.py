"""A position as a row of a data set, and the quiz's own rows. See docs/reference/formats.md."""

import functools
import gzip
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from truc_env.adapters.text import prompts
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_version
from truc_env.rules import Rules
from truc_env.rules.options import from_table
from truc_env.views import Views
from truc_env.views.observation import layout

VERSION = 1  # of a row
QUIZ_VERSION = 1
QUIZ_FILE = files(__package__) / f"quiz-{QUIZ_VERSION}.jsonl.gz"
QUIZ_RULES, QUIZ_SIZE = Rules.load("catalan"), 1000

Row = dict[str, Any]


def rows_of(
    views: Views, episode: str, probabilities: Array, values: Array, kinds: Array, weights: Array
) -> Iterator[Row]:
    """The tables are by action. In a row they follow the moves, as the prompt lists them."""
    base, options = views.rules.nearest_preset()
    for n in range(len(views)):
        (asked,) = prompts(views[[n]], episode)
        actions = list(asked.moves.values())
        yield {
            "prompt": asked.text,
            "moves": list(asked.moves),
            "probabilities": probabilities[n, actions].astype(float).round(6).tolist(),
            "values": values[n, actions].round(6).tolist(),
            "kind": str(kinds[n]),
            "weight": round(float(weights[n]), 6),
            "version": VERSION,
            "rules": json.dumps({"base": base, **options}),
            "view": np.packbits(views[[n]].compact_observation).tobytes().hex(),
        }


def views_of(version: int, rules: str, packed: Sequence[str]) -> Views:
    """From the columns `version`, `rules` and `view` of some rows."""
    check_version("position", version, VERSION)
    try:
        game = from_table(json.loads(rules))
        data = np.array([list(bytes.fromhex(each)) for each in packed], np.uint8)
    except (TypeError, ValueError) as error:
        raise TrucError(f"these are not positions from `truc positions`: {error}") from None
    return Views.from_observation(np.unpackbits(data, axis=1, count=layout(game).size), game)


@functools.cache
def quiz_rows() -> tuple[list[Row], Views]:
    rows = [json.loads(line) for line in gzip.decompress(QUIZ_FILE.read_bytes()).splitlines()]
    return rows, views_of(rows[0]["version"], rows[0]["rules"], [row["view"] for row in rows])
