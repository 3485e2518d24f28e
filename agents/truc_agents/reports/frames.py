"""Results as pandas DataFrames, and as they draw themselves in a notebook."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas

from truc_agents.analysis.asking import Answer
from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.evaluation.comparing.results import Comparison
from truc_agents.evaluation.crossplay import Crossplay
from truc_agents.evaluation.quiz.scoring import Quiz
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.reports import comparison_tables, plots
from truc_agents.reports.comparison_files import curves
from truc_agents.reports.markup import plot, table_of, tag
from truc_agents.solver.response import Exploit
from truc_env.rules import Rules

Row = dict[str, Any]


def frame_of(result: object) -> pandas.DataFrame:
    return pandas.DataFrame(list(_rows(result)))


def _rows(result: object) -> Iterator[Row]:
    match result:
        case Answer():
            yield from map(_figures, result.moves)
        case Bluffs():
            yield from ({"measure": n} | _figures(each) for n, each in result.measures.items())
        case Comparison():
            yield from result.rows()
        case Crossplay(names=names):
            for i, j in itertools.product(range(len(names)), repeat=2):
                cell = {"agent": names[i], "partner": names[j], "value": result.matrix[i][j]}
                yield cell | dict(zip(("low", "high"), result.intervals[i][j], strict=True))
        case Quiz():
            parts = {"all": result, **result.kinds}
            yield from ({"kind": kind} | _figures(part) for kind, part in parts.items())
        case Tournament():
            yield from result.rows()
        case _:
            yield _figures(result)


def _figures(result: Any, prefix: str = "") -> Row:
    """A dataclass's single values. An interval makes two columns, and a part makes several."""
    row: Row = {}
    for name in (field.name for field in dataclasses.fields(result) if field.repr):
        value = getattr(result, name)
        if name.endswith("interval"):
            stem = prefix + name.removesuffix("interval")
            row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
        elif isinstance(value, Rules | Path):
            row[prefix + name] = value.name if isinstance(value, Rules) else str(value)
        elif dataclasses.is_dataclass(value):
            row |= _figures(value, f"{prefix}{name}_")
        elif not isinstance(value, list | dict):
            row[prefix + name] = value
    return row


def notebook_html(result: object) -> str:
    if isinstance(result, Comparison):
        names = sorted({group.name for group in result.groups})
        return "".join(
            table_of(comparison_tables.finals(groups))
            + plot(curves(groups, "decisions", names), "Exploitability against decisions")
            for groups in result.games().values()
        )
    frame = frame_of(result)
    parts = [(frame if len(frame) > 1 else frame.T).to_html(header=len(frame) > 1, na_rep="")]
    if isinstance(result, Tournament | Crossplay):
        parts.append(plot(plots.heat_map(result), "A heat map of each pair's result"))
    elif isinstance(result, Bluffs):
        parts.append(plot(plots.by_strength(result), "Raising and accepting against strength"))
    elif isinstance(result, Exploit):
        parts += [tag("p", leak.description) for leak in result.leaks]
    return "".join(parts)
