"""The hands that show an agent's bluffing best."""

import numpy as np

from truc_agents.analysis.bluffs.decisions import Sample
from truc_agents.evaluation.reports.markup import tag
from truc_agents.evaluation.reports.stories import story

_SLOW_PLAY, _BRAVE = 0.8, 0.5  # strengths


def telling_hands(sample: Sample, threshold: float, whose: str) -> list[str]:
    """The clearest case of each kind in a sample, drawn at the moment of the call."""
    columns = sample.columns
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
            shown.append(story(title, hand, int(columns["move"][row]), note))
    if not shown:
        return []
    return [
        tag("h2", "Telling hands"),
        tag("p", f"{whose}: the clearest cases in {len(sample.hands):,} hands, not typical ones."),
        f'<div class="hands">{"".join(shown)}</div>',
    ]
