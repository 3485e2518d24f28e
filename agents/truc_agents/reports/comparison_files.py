"""A comparison's files: its page, its table, and its figures."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from truc_agents.evaluation.comparing import comparison
from truc_agents.evaluation.comparing.results import Comparison, Group
from truc_agents.reports import comparison_tables as tables
from truc_agents.reports.markup import page, plot, table_of, tag
from truc_agents.work.wording import printable
from truc_env.system.files import write_atomically

P = ParamSpec("P")

PAGE, TABLE, FIGURES = "report.html", "results.csv", "figures"
# Okabe and Ito's colours. With the markers and dashes, lines differ in black and white too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS, _DASHES = "osD^vPX*", ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_AXES = {"decisions": "decisions of training", "seconds": "seconds of training"}
_NAME_LENGTH = 70
# Publishers refuse Type 3 fonts. With no date and a fixed salt, the same figure is the same file.
_FOR_PRINT = {"pdf.fonttype": 42, "svg.hashsalt": "truc"}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def curves(groups: Sequence[Group], against: str, names: Sequence[str]) -> Figure:
    """Each recipe's mean, in a band from its best seed to its worst. `names` decide the styles."""
    labels = [printable(group.name)[:_NAME_LENGTH] for group in groups]
    columns = max(min(54 // (max(map(len, labels)) + 6), len(groups)), 1)
    height = 3 + 0.19 * -(-len(groups) // columns)
    figure = Figure(figsize=(4.8, height), layout="constrained")
    axes, lines, lowest = figure.subplots(), [], np.inf
    for group in groups:
        style, count = names.index(group.name), min(len(run.curve) for run in group.runs)
        x, y = (
            np.array([[getattr(point, name) for point in run.curve[-count:]] for run in group.runs])
            for name in (against, "exploitability")
        )
        colour, lowest = _COLOURS[style % len(_COLOURS)], min(lowest, y.min())
        marker, dashes = _MARKERS[style % len(_MARKERS)], _DASHES[style % len(_DASHES)]
        lines += axes.plot(x.mean(0), y.mean(0), color=colour, ls=dashes, marker=marker, ms=4)
        axes.fill_between(x.mean(0), y.min(0), y.max(0), color=colour, alpha=0.2, linewidth=0)
    axes.set(xscale="log", yscale="log" if lowest > 0 else "linear")
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high > 3 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
        else:
            (axes.set_xscale if axis is axes.xaxis else axes.set_yscale)("linear")
        counts = axis is axes.xaxis and against == "decisions"
        axis.set_major_formatter(EngFormatter(sep="") if counts else StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(_AXES[against])
    axes.set_ylabel(f"{tables.quantity(groups[0])},\n{tables.unit(groups[0])}")
    axes.set_title(groups[0].game, size=10, wrap=True, parse_math=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(
        lines, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=8
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def write(result: Comparison) -> None:
    write_atomically(result.folder / TABLE, result.csv().encode("utf-8-sig"))
    names, parts = sorted({group.name for group in result.groups}), []
    for game, groups in result.games().items():
        parts += [tag("h2", game), tag("p", tables.method(result, groups[0]))]
        parts.append(table_of(tables.finals(groups)))
        parts += [tag("p", line) for line in tables.findings(result, game)]
        pictures = []
        for against in _AXES:
            figure = curves(groups, against, names)
            pictures.append(plot(figure, f"Exploitability against {against}"))
            for kind, metadata in _UNDATED.items():
                with matplotlib.rc_context(_FOR_PRINT):  # type: ignore[arg-type]
                    figure.savefig(buffer := io.BytesIO(), format=kind, metadata=metadata)
                name = f"{groups[0].rules.slug}-{game.split()[-1]}-{against}.{kind}"
                write_atomically(result.folder / FIGURES / name, buffer.getvalue())
        parts.append(f'<div class="hands">{"".join(pictures)}</div>')
        parts.append(
            tag("p", "A line is the mean, and its band runs from the best seed to the worst.")
        )
        if len(groups) > 1:
            parts += [
                tag("h3", "Head to head"),
                tag("p", tables.head_to_head_caption(result, game)),
            ]
            parts.append(table_of(tables.head_to_head(result, game)))
        parts += [tag("h3", "Bluffing, in self-play"), table_of(tables.bluffing(groups))]
    write_atomically(result.folder / PAGE, page(tables.title(result), parts).encode())


def _writing(function: Callable[P, Comparison]) -> Callable[P, Comparison]:
    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> Comparison:
        result = function(*arguments, **keywords)
        write(result)
        return result

    return call


compare = _writing(comparison.compare)
