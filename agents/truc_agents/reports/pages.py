"""The pages of a tournament, of bluff measures and of a review."""

import json
from typing import Any

from truc_agents.analysis.bluffs import decisions
from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.duplicate import blocks
from truc_agents.analysis.reviewing import Review
from truc_agents.evaluation.crossplay import Crossplay
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.policies.language.speaker import Speaker
from truc_agents.policies.scripted import WEAK
from truc_agents.reports import (
    bluff_tables,
    crossplay_tables,
    plots,
    review_tables,
    tournament_tables,
)
from truc_agents.reports.markup import page, plot, table_of, tag
from truc_agents.reports.stories import story
from truc_agents.reports.telling import stated_reasons, telling_hands
from truc_agents.work.wording import worth
from truc_env import records
from truc_env.agents.player import is_player
from truc_env.rules import Rules
from truc_env.tables.tables import episode_code

_OPENING = (
    "The first move at 0-0, with every starting hand. The colour is the chance of a raise, "
    "and the letter is the card that it leads most often."
)
_SAMPLED = {"match": 32, "hand": 400}  # episodes to find telling hands in


def tournament_page(result: Tournament) -> str:
    first, second = result.ranking()[:2]
    names, rules = tournament_tables.labels(result.agents), result.rules
    payoff = tournament_tables.payoff_name(result)
    lineup = [result.policies[first], result.policies[second]] * (rules.players // 2)
    telling = []
    if not any(isinstance(each, Speaker) for each in lineup):  # more hands would be slow, or dear
        block = next(blocks(_SAMPLED[result.episode], 0, rules))
        sample = decisions.played(rules, episode_code(result.episode), lineup, block, WEAK)
        whose = f"The calls of {names[first]}, against {names[second]}"
        telling = telling_hands(sample, WEAK, whose)
    nash = f"The Nash average is the {payoff} against the mixture of agents that none beats."
    return page(
        "A Truc tournament",
        [
            tag("p", tournament_tables.summary(result)),
            tag("h2", "Ratings"),
            table_of(tournament_tables.standings(result)),
            tag("p", nash),
            plot(plots.ratings(result), "The ratings, with their intervals"),
            tag("h2", "Head to head"),
            plot(plots.heat_map(result), f"A heat map of each pair's {payoff}"),
            tag("p", tournament_tables.pairs_caption(result)),
            table_of(tournament_tables.pairs(result)),
            *(tag("p", line) for line in tournament_tables.findings(result)),
            *_opening(f"How {names[first]} opens", result.policies[first], rules),
            *telling,
        ],
    )


def crossplay_page(result: Crossplay) -> str:
    return page(
        "Cross-play",
        [
            tag("p", crossplay_tables.summary(result)),
            plot(plots.heat_map(result), "A heat map of each pair's result"),
            table_of(crossplay_tables.pairs(result)),
            tag("p", "Agents that share their conventions win as much together as apart."),
        ],
    )


def _opening(title: str, agent: Any, rules: Rules) -> list[str]:
    if agent is None or is_player(agent):
        return []
    picture = plot(plots.opening(agent, rules), "The opening strategy")
    return [tag("h2", title), tag("p", _OPENING), picture]


def bluffs_page(result: Bluffs) -> str:
    parts = [
        tag("p", bluff_tables.summary(result)),
        tag("p", result.style),
        table_of(bluff_tables.measures(result)),
        *map(table_of, bluff_tables.side_measures(result)),
        tag("h2", "Raising and accepting, by strength"),
        plot(plots.by_strength(result), "Raising and accepting against strength"),
        table_of(bluff_tables.strengths(result)),
        tag("h2", "By trick, seat, stake and score"),
        tag("p", "Here seats are counted from the hand's leader, who is 0."),
        table_of(bluff_tables.parts(result, brief=False)),
    ]
    if result.equilibrium is not None:
        parts += [
            tag("h3", "The equilibrium"),
            table_of(bluff_tables.parts(result.equilibrium, brief=False)),
        ]
    if result.history:
        parts += [
            tag("h2", "Over training"),
            plot(plots.history(result), "Bluffing over training"),
            table_of(bluff_tables.history(result, brief=False)),
        ]
    sample = result._archive.first()
    parts += _opening("The opening", result.policy, result.rules)
    parts += telling_hands(sample, result.threshold, "Its calls") + stated_reasons(sample)
    return page(f"Bluffing: {result.agent}", parts)


def review_page(result: Review, name: str) -> str:
    parts = [tag("p", line) for line in review_tables.summary(result)]
    parts += [table_of(review_tables.figures(result)), tag("h2", "Mistakes")]
    if not result.mistakes:
        return page(f"A review of {name}", [*parts, tag("p", "None was found.")])
    stories = []
    for mistake in result.mistakes:
        *_, game = records.steps(records.parse(json.dumps(mistake.record)))
        lost = worth(mistake.loss, mistake.interval, result.episode)
        title, note = (
            f"Line {mistake.line}: {mistake.kind}",
            f"{mistake.better} was worth {lost} more",
        )
        stories.append(story(title, game.hand, mistake.move, note, mistake.reply or ""))
    parts += [
        table_of(review_tables.kinds(result)),
        tag("h2", "The worst"),
        tag("p", "The pictures show all the cards. Each move was judged on what its seat knew."),
        f'<div class="hands">{"".join(stories)}</div>',
    ]
    return page(f"A review of {name}", parts)
