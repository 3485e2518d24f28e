"""The hands that show an agent's bluffing best."""

import numpy as np

from truc_agents.analysis.bluffs.decisions import Sample
from truc_agents.reports.markup import tag
from truc_agents.reports.stories import story

_SLOW_PLAY, _BRAVE = 0.8, 0.5  # strengths
_REASONS = 20


def stated_reasons(sample: Sample) -> list[str]:
    """What a text agent wrote as it bluffed."""
    columns = sample.columns
    rows = np.flatnonzero(columns["bluff"] & (columns["reply"] != ""))
    if not len(rows):
        return []
    rows = rows[np.argsort(columns["strength"][rows], kind="stable")][:_REASONS]
    parts = [tag("h2", "What it said as it bluffed"), tag("p", "The weakest hands come first.")]
    for row in rows:
        strength, trick, points = (columns[name][row] for name in ("strength", "trick", "points"))
        said = f"In trick {trick}, at strength {strength:.2f}; the hand paid {points:+}:"
        parts += [tag("p", said), tag("blockquote", columns["reply"][row])]
    return parts


def telling_hands(sample: Sample, threshold: float, whose: str) -> list[str]:
    """The clearest case of each kind in a sample, drawn at the moment of the call."""
    columns = sample.of_bet("truc")
    strength, action, folded = columns["strength"], columns["action"], columns["answer"] == "fold"
    strong = (strength > _SLOW_PLAY) & (strength >= threshold)
    kinds = {
        "A bluff that worked": (columns["bluff"] & folded, strength - columns["stake"] / 100),
        "A bluff that was caught": (
            columns["bluff"] & ~folded & (columns["points"] < 0),
            columns["points"],
        ),
        "A slow play": (
            columns["may_raise"] & (action == "card") & strong & (columns["trick"] == 1),
            -columns["points"],
        ),
        "A brave accept": (
            (action == "accept") & (columns["points"] > 0) & (strength < _BRAVE),
            strength,
        ),
    }
    shown = []
    for title, (fitting, order) in kinds.items():
        if fitting.any():
            row = np.flatnonzero(fitting)[np.argmin(order[fitting])]
            hand = sample.hand(int(columns["hand"][row]))
            note = f"at strength {strength[row]:.2f}"
            shown.append(story(title, hand, int(columns["move"][row]), note, columns["reply"][row]))
    if not shown:
        return []
    return [
        tag("h2", "Telling hands"),
        tag("p", f"{whose}: the clearest cases in {len(sample.hands):,} hands, not typical ones."),
        f'<div class="hands">{"".join(shown)}</div>',
    ]
