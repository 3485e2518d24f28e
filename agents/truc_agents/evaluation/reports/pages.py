"""Self-contained HTML pages. All text goes through `_tag`, which escapes it."""

import base64
import io
from html import escape

import numpy as np
from matplotlib.figure import Figure

from truc_agents.analysis.bluffs import decisions
from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.duplicate import Block
from truc_agents.evaluation.reports import plots, tables
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.policies.scripted import WEAK
from truc_env.engine import match
from truc_env.render.table import picture
from truc_env.render.text import narrate, outcome, seat_names
from truc_env.tables.game import Game
from truc_env.views.hand import Hand

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2428; background: #fff;
       max-width: 60rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem } h2 { margin-top: 2.2rem; border-bottom: 2px solid #20764f }
img { display: block; max-width: 100%; margin: 1rem 0; border-radius: 6px }
.wide { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .3rem .7rem; text-align: left; white-space: nowrap;
         border-bottom: 1px solid #ddd }
@media (max-width: 40rem) { th, td { white-space: normal; overflow-wrap: normal; padding: .3rem } }
tr:nth-child(even) { background: #f5f7f6 }
.hands { display: grid; gap: 0 1.5rem;
         grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)) }
"""
_OPENING = (
    "The first move of a match, with every starting hand. The colour is the chance of a raise, "
    "and the letter is the card that it leads most often."
)


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _table(table: tables.Table) -> str:
    header, rows = table
    lines = ["".join(_tag("th", title) for title in header)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return f'<div class="wide"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'


def _image(data: bytes, alt: str, width: float) -> str:
    source = f"data:image/png;base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(alt)}" width="{width:.0f}" src="{source}">'


def _plot(figure: Figure, alt: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160)
    return _image(buffer.getvalue(), alt, 100 * figure.get_figwidth())


def _page(title: str, parts: list[str]) -> str:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><head>{head}{_tag("title", title)}',
            f"<style>{_STYLE}</style></head><body>{_tag('h1', title)}",
            *parts,
            "</body></html>\n",
        ]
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
            shown.append(_story(title, hand, int(columns["move"][row]), strength[row]))
    return [_tag("h2", "Telling hands"), f'<div class="hands">{"".join(shown)}</div>'] * bool(shown)


def _story(title: str, hand: Hand, move: int, strength: float) -> str:
    setup = {"score": hand.score, "dealer": hand.dealer, "hands": hand.dealt, "turned": hand.turned}
    game, names = Game(hand.rules, "hand", 0, **setup), seat_names(hand, None)  # type: ignore[arg-type]
    for _, made in hand.moves[: move + 1]:
        game.play(made)
    buffer = io.BytesIO()
    picture(game.hand).save(buffer, "PNG")
    told = [
        f"{names[seat]} {narrate(hand, n)}" + f" (at strength {strength:.2f})" * (n == move)
        for n, (seat, _) in enumerate(hand.moves)
    ]
    text = _tag("p", f"{', '.join(told)}: {outcome(hand)}")
    return f"<div>{_tag('h3', title)}{_image(buffer.getvalue(), title, 480)}{text}</div>"


def tournament_page(result: Tournament) -> str:
    first, second = result.ranking()[:2]
    names, rules = tables.labels(result.agents), result.rules
    lineup = [result.policies[first], result.policies[second]] * (rules.players // 2)
    sample = decisions.played(rules, match.MATCH_FOR_WIN, lineup, Block(0, 0, 16), WEAK)
    told = _telling_hands(sample.columns, [Hand(rules, table) for table in sample.hands])
    return _page(
        "A Truc tournament",
        [
            _tag("p", tables.tournament_summary(result)),
            _tag("h2", "Ratings"),
            _table(tables.standings(result)),
            _tag(
                "p",
                "The Nash average is the win rate against the mixture of agents that none beats.",
            ),
            _plot(plots.ratings(result), "The ratings, with their intervals"),
            _tag("h2", "Win rates"),
            _plot(plots.heat_map(result), "A heat map of the win rates"),
            _table(tables.win_rates(result)),
            *(_tag("p", line) for line in tables.findings(result)),
            _tag("h2", f"How {names[first]} opens"),
            _tag("p", _OPENING),
            _plot(plots.opening(result.policies[first], rules), "The winner's opening strategy"),
            *told[:1],
            *[_tag("p", f"The calls of {names[first]}, against {names[second]}.")] * bool(told),
            *told[1:],
        ],
    )


def bluffs_page(result: Bluffs) -> str:
    parts = [
        _tag("p", tables.bluffs_summary(result)),
        _tag("p", result.style),
        _table(tables.measures(result)),
        _tag("h2", "Raising and accepting, by strength"),
        _plot(plots.by_strength(result), "Raising and accepting against strength"),
        _table(tables.strengths(result)),
        _tag("h2", "By trick, seat, stake and score"),
        _tag("p", "Seat 0 leads the hand."),
        _table(tables.parts(result, brief=False)),
    ]
    if result.equilibrium is not None:
        parts += [
            _tag("h3", "The equilibrium"),
            _table(tables.parts(result.equilibrium, brief=False)),
        ]
    if result.history:
        parts += [
            _tag("h2", "Over training"),
            _plot(plots.history(result), "Bluffing over training"),
        ]
        parts.append(_table(tables.history(result, brief=False)))
    if result.policy is not None:
        parts += [_tag("h2", "The opening"), _tag("p", _OPENING)]
        parts.append(_plot(plots.opening(result.policy, result.rules), "The opening strategy"))
    columns = {name: column.to_numpy() for name, column in result.decisions.items()}
    return _page(f"How {result.agent} bluffs", parts + _telling_hands(columns, result))
