"""The pages of a tournament, of bluff measures and of a review."""

import json

from truc_agents.analysis.bluffs import decisions
from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.duplicate import blocks
from truc_agents.analysis.reviewing import Review
from truc_agents.evaluation.reports import bluff_tables, plots, review_tables, tournament_tables
from truc_agents.evaluation.reports.markup import page, plot, table_of, tag
from truc_agents.evaluation.reports.stories import story
from truc_agents.evaluation.reports.telling import telling_hands
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.policies.scripted import WEAK
from truc_agents.wording import worth
from truc_env import records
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
    block = next(blocks(_SAMPLED[result.episode], 0, rules))
    sample = decisions.played(rules, episode_code(result.episode), lineup, block, WEAK)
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
            tag("h2", f"How {names[first]} opens"),
            tag("p", _OPENING),
            plot(plots.opening(result.policies[first], rules), "The opening strategy"),
            *telling_hands(sample, WEAK, f"The calls of {names[first]}, against {names[second]}"),
        ],
    )


def bluffs_page(result: Bluffs) -> str:
    parts = [
        tag("p", bluff_tables.summary(result)),
        tag("p", result.style),
        table_of(bluff_tables.measures(result)),
        tag("h2", "Raising and accepting, by strength"),
        plot(plots.by_strength(result), "Raising and accepting against strength"),
        table_of(bluff_tables.strengths(result)),
        tag("h2", "By trick, seat, stake and score"),
        tag("p", "Here seats are counted from the hand's leader, who is 0."),
        table_of(bluff_tables.parts(result, brief=False)),
    ]
    if result.equilibrium is not None:
        parts += [
            tag("h3", f"The {bluff_tables.solution_name(result.equilibrium)}"),
            table_of(bluff_tables.parts(result.equilibrium, brief=False)),
        ]
    if result.history:
        parts += [
            tag("h2", "Over training"),
            plot(plots.history(result), "Bluffing over training"),
            table_of(bluff_tables.history(result, brief=False)),
        ]
    if result.policy is not None:
        parts += [tag("h2", "The opening"), tag("p", _OPENING)]
        parts.append(plot(plots.opening(result.policy, result.rules), "The opening strategy"))
    parts += telling_hands(result._archive.first(), result.threshold, "Its calls")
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
        stories.append(story(title, game.hand, mistake.move, note))
    parts += [
        table_of(review_tables.kinds(result)),
        tag("h2", "The worst"),
        tag("p", "The pictures show all the cards. Each move was judged on what its seat knew."),
        f'<div class="hands">{"".join(stories)}</div>',
    ]
    return page(f"A review of {name}", parts)
