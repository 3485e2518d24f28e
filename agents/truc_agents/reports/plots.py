"""Results as Matplotlib figures. They use no pyplot, and so no global state."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.bluffs.decisions import BINS
from truc_agents.analysis.intervals import Estimate
from truc_agents.evaluation.crossplay import Crossplay
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.policies.loading import Agent, agent_name, load_agents, policy_of
from truc_agents.reports.tournament_tables import labels, rating_scale
from truc_env.agents.policy import ask
from truc_env.engine.state import Array, ruleset
from truc_env.errors import TrucError
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import FIRST_CARD, HAND, NONE, RAISE
from truc_env.rules.kinds import cards_only, kind_names, kind_powers
from truc_env.tables.tables import Tables
from truc_env.views.counts import counts_of

__all__ = ["by_strength", "heat_map", "history", "opening", "ratings"]

_BLUE, _ORANGE, _GREY = "#1f6fb2", "#d9661f", "#777777"
_NAME_LENGTH = 28


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def _shortened(names: Sequence[str]) -> list[str]:
    return [name if len(name) <= _NAME_LENGTH else "…" + name[1 - _NAME_LENGTH :] for name in names]


def _names(result: Tournament) -> list[str]:
    return _shortened([labels(result.agents)[n] for n in result.ranking()])


def heat_map(result: Tournament | Crossplay) -> Figure:
    """Each row's win rate against each column, or in single hands its points a hand. In
    cross-play it is that with the column as its partner."""
    for_points = result.episode == "hand"
    if isinstance(result, Crossplay):
        names, rates = _shortened(labels(result.names)), np.array(result.matrix)
        even, reach, whose = (rates.max() + rates.min()) / 2, np.ptp(rates) / 2 or 1, "the pair's"
    else:
        order, names, whose = result.ranking(), _names(result), "the row's"
        rates = np.array(result.points_per_hand if for_points else result.win_rates)
        rates = rates[np.ix_(order, order)]
        even, reach = (0, abs(rates).max() or 1) if for_points else (0.5, 0.5)
        np.fill_diagonal(rates, np.nan)
    side = min(3.2 + 0.36 * len(names), 14)
    figure = _figure(side + 1, side)
    axes = figure.subplots()
    image = axes.imshow(rates, cmap="RdBu", vmin=even - reach, vmax=even + reach)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_xticks(range(len(names)), names, parse_math=False, rotation=45, ha="right")
    for (row, column), rate in np.ndenumerate(rates if len(names) <= 24 else []):
        if not np.isnan(rate):
            colour = "white" if abs(rate - even) > 0.6 * reach else "black"
            text, size = (f"{rate:+z.2f}", 8) if for_points else (f"{100 * rate:.0f}", 10)
            axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    ticks, payoff = (None, "points a hand") if for_points else (PercentFormatter(1), "win rate")
    figure.colorbar(image, label=f"{whose} {payoff}", format=ticks, shrink=0.8)
    return figure


def ratings(result: Tournament) -> Figure:
    """Ratings with their 95% intervals."""
    order = result.ranking()
    figure = _figure(6.4, 1 + 0.32 * len(order))
    axes, rows = figure.subplots(), range(len(order))
    low, high = np.array(result.rating_intervals)[order].T
    axes.plot([low, high], [rows, rows], "|-", color=_BLUE)
    axes.plot(np.array(result.ratings)[order], rows, "o", color=_BLUE, markersize=4)
    axes.set_yticks(rows, _names(result), parse_math=False)
    axes.set(
        xlabel=f"rating {rating_scale(result)}, with its 95% interval",
        ylim=(len(order) - 0.5, -0.5),
    )
    axes.grid(alpha=0.3)
    return figure


def _curve(axes: Any, x: Any, estimates: list[Estimate], **style: Any) -> None:
    low, high = np.array([estimate.interval for estimate in estimates]).T
    axes.plot(x, [estimate.value for estimate in estimates], marker="o", markersize=4, **style)
    axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(-0.02, 1.02)
    axes.grid(alpha=0.3)


def by_strength(result: Bluffs) -> Figure:
    """How often it raises, and plays on when raised, against its strength."""
    figure, middles = _figure(6.4, 6), (np.arange(BINS) + 0.5) / BINS
    panels = figure.subplots(2, sharex=True)
    for axes, call, title in zip(
        panels, ("raise", "accept"), ("raises", "plays on when raised"), strict=True
    ):
        axes.axvspan(
            0, result.threshold, color=_ORANGE, alpha=0.08, label="weak: a raise is a bluff"
        )
        _curve(axes, middles, result.by_strength[call], color=_BLUE, label="agent")
        if result.equilibrium is not None:
            curve = result.equilibrium.by_strength[call]
            _curve(axes, middles, curve, color=_GREY, label="equilibrium", linestyle="--")
        axes.set(ylabel=title, xlim=(0, 1))
    panels[0].legend(loc="upper left")
    panels[1].set_xlabel("strength: the chance of winning the cards")
    return figure


def history(result: Bluffs) -> Figure:
    """Bluffing over a run's checkpoints."""
    if not result.history:
        raise TrucError("this result has no history. Measure a run folder with checkpoints=True.")
    figure = _figure(6.4, 3.6)
    axes, millions = figure.subplots(), np.array(list(result.history)) / 1e6
    for name, colour in (("bluff_share", _ORANGE), ("bluff_success", _BLUE), ("raise_rate", _GREY)):
        curve = [found[name] for found in result.history.values()]
        _curve(axes, millions, curve, color=colour, label=name.replace("_", " "))
    axes.set_xlabel("millions of decisions trained on")
    axes.legend()
    return figure


def _suited(rules: Rules, powers: tuple[int, ...]) -> Array:
    kinds = [np.flatnonzero(np.array(kind_powers(rules)) == power) for power in powers]
    ways = np.array([way for way in itertools.product(*kinds) if way[0] < way[1] < way[2]])
    return ways[counts_of(rules, ways).argmin()]


def opening(agent: Agent, rules: RulesLike | None = None) -> Figure:
    """The first move of a match with every starting hand: a panel for each strongest card.

    The colour is the chance of a raise, and the letter is the card that it leads most. With
    the envit, each hand has the suits of its lowest count. With gestures, all keep a still face.
    """
    (loaded,), rules = load_agents([agent], rules)
    policy = policy_of(loaded, agent_name(agent))
    turned = len(rules.ranks) - 1 if rules.trumps == "turned" else NONE
    plain = cards_only(rules)
    names, copies = kind_names(plain, turned), ruleset(plain)["copies"][0, max(turned, 0)]
    every = itertools.combinations_with_replacement(range(len(names)), HAND)
    hands = [hand for hand in every if all(hand.count(kind) <= copies[kind] for kind in hand)]
    tables = Tables(rules, np.zeros(len(hands), np.uint64))
    tables.state["dealer"] = rules.players - 1
    tables.redeal(tables.all)
    tables.state["turned"], tables.state["caught"] = turned, rules.catch == 1
    tables.state["held"][:, 0] = [_suited(rules, hand) for hand in hands] if rules.envits else hands
    for _ in range(rules.players if rules.signals else 0):
        tables.play(tables.all, np.full(len(hands), actions_of(rules).signals.start))
    chances, powers = ask(policy, tables.views(tables.all)), kind_powers(rules)

    tops = sorted({hand[2] for hand in hands})
    columns = min(len(tops), 3)
    figure = _figure(3 * columns, 2.9 * math.ceil(len(tops) / columns) + 0.7)
    for number, top in enumerate(tops, 1):
        axes, grid = (
            figure.add_subplot(math.ceil(len(tops) / columns), columns, number),
            np.full((top + 1,) * 2, np.nan),
        )
        for (low, middle, high), row in zip(hands, chances, strict=True):
            if high == top:
                grid[middle, low] = row[RAISE]
                cards = np.bincount(powers, row[FIRST_CARD : FIRST_CARD + len(powers)])
                colour, lead = "white" if row[RAISE] > 0.55 else "black", names[cards.argmax()]
                axes.text(
                    low,
                    middle,
                    lead if cards.max() > 0.005 else "",
                    ha="center",
                    va="center",
                    color=colour,
                    size=min(11, 80 / (top + 1)),
                )
        image = axes.imshow(grid, cmap="Oranges", vmin=0, vmax=1)
        axes.set_xticks(range(top + 1), names[: top + 1], size=8)
        axes.set_yticks(range(top + 1), names[: top + 1], size=8)
        axes.set(title=f"strongest card {names[top]}", xlabel="weakest", ylabel="middle")
        axes.spines[:].set_visible(False)
    label = "raises before leading"
    if turned != NONE:
        label += f" (with a {rules.ranks[-1]} turned)"
    figure.colorbar(
        image,
        ax=figure.axes,
        location="top",
        label=label,
        format=PercentFormatter(1),
        shrink=0.5,
        aspect=30,
    )
    return figure
