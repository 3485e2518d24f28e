"""The pages of a tournament and of bluff measures."""

import numpy as np

from truc_agents.analysis.bluffs import decisions
from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.duplicate import Block
from truc_agents.evaluation.reports import plots, tables
from truc_agents.evaluation.reports.markup import page, plot, table_of, tag
from truc_agents.evaluation.reports.stories import story
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.policies.scripted import WEAK
from truc_env.engine import match
from truc_env.views.hand import Hand

_OPENING = (
    "The first move of a match, with every starting hand. The colour is the chance of a raise, "
    "and the letter is the card that it leads most often."
)


def _telling_hands(columns: decisions.Columns, hands: list[Hand] | Bluffs) -> list[str]:
    """The clearest case of each kind, drawn at the moment of the call."""
    strength, action, folded = columns["strength"], columns["action"], columns["answer"] == "fold"
    kinds = {
        "A bluff that worked": (columns["bluff"] & folded, strength - columns["stake"] / 100),
        "A bluff that was caught": (
            columns["bluff"] & ~folded & (columns["points"] < 0),
            columns["points"],
        ),
        "A slow play": (
            columns["may_raise"] & (action == "card") & (strength > 0.8) & (columns["trick"] == 1),
            -columns["points"],
        ),
        "A brave accept": (
            (action == "accept") & (columns["points"] > 0) & (strength < 0.5),
            strength,
        ),
    }
    shown = []
    for title, (fitting, order) in kinds.items():
        if fitting.any():
            row = np.flatnonzero(fitting)[np.argmin(order[fitting])]
            number = int(columns["hand"][row])
            hand = hands[number] if isinstance(hands, list) else hands.hand(number)
            shown.append(story(title, hand, int(columns["move"][row]), strength[row]))
    return [tag("h2", "Telling hands"), f'<div class="hands">{"".join(shown)}</div>'] * bool(shown)


def tournament_page(result: Tournament) -> str:
    first, second = result.ranking()[:2]
    names, rules = tables.labels(result.agents), result.rules
    lineup = [result.policies[first], result.policies[second]] * (rules.players // 2)
    sample = decisions.played(rules, match.MATCH_FOR_WIN, lineup, Block(0, 0, 16), WEAK)
    told = _telling_hands(sample.columns, [Hand(rules, table) for table in sample.hands])
    return page(
        "A Truc tournament",
        [
            tag("p", tables.tournament_summary(result)),
            tag("h2", "Ratings"),
            table_of(tables.standings(result)),
            tag(
                "p",
                "The Nash average is the win rate against the mixture of agents that none beats.",
            ),
            plot(plots.ratings(result), "The ratings, with their intervals"),
            tag("h2", "Win rates"),
            plot(plots.heat_map(result), "A heat map of the win rates"),
            table_of(tables.win_rates(result)),
            *(tag("p", line) for line in tables.findings(result)),
            tag("h2", f"How {names[first]} opens"),
            tag("p", _OPENING),
            plot(plots.opening(result.policies[first], rules), "The winner's opening strategy"),
            *told[:1],
            *[tag("p", f"The calls of {names[first]}, against {names[second]}.")] * bool(told),
            *told[1:],
        ],
    )


def bluffs_page(result: Bluffs) -> str:
    parts = [
        tag("p", tables.bluffs_summary(result)),
        tag("p", result.style),
        table_of(tables.measures(result)),
        tag("h2", "Raising and accepting, by strength"),
        plot(plots.by_strength(result), "Raising and accepting against strength"),
        table_of(tables.strengths(result)),
        tag("h2", "By trick, seat, stake and score"),
        tag("p", "Seat 0 leads the hand."),
        table_of(tables.parts(result, brief=False)),
    ]
    if result.equilibrium is not None:
        parts += [
            tag("h3", "The equilibrium"),
            table_of(tables.parts(result.equilibrium, brief=False)),
        ]
    if result.history:
        parts += [
            tag("h2", "Over training"),
            plot(plots.history(result), "Bluffing over training"),
        ]
        parts.append(table_of(tables.history(result, brief=False)))
    if result.policy is not None:
        parts += [tag("h2", "The opening"), tag("p", _OPENING)]
        parts.append(plot(plots.opening(result.policy, result.rules), "The opening strategy"))
    columns = {name: column.to_numpy() for name, column in result.decisions.items()}
    return page(f"How {result.agent} bluffs", parts + _telling_hands(columns, result))
