"""Do self-play teams invent a code of gestures, and what is it worth?

python benchmarks/signals.py DIR [STEPS]

Each team trains on single hands, and then meets the team of the same seed that trained without
gestures. The results go to DIR/gestures.csv, which notebooks/5-gestures.ipynb draws.
"""

import sys
from pathlib import Path

import numpy as np
import pandas

import truc_agents
from truc_agents.policies.abstraction import plain
from truc_env import Views
from truc_env.engine.state import GESTURE
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import NONE

SETTINGS = {"rules": "le-truc-fixed", "episode": "hand", "sparring": 0, "matches": 0, "threads": 1}
# More entropy and pull hold every gesture as likely as any other, and no code begins.
SETTINGS |= {"entropy": 0.008, "final_entropy": 0.004, "barrier": 0.03, "pull": 0.2}
SETTINGS |= {"hands": 4096, "learning_rate": 0.025, "trace": 0.5, "by_stake": False}
TEAMS = {"silent": {}, "open_partners": {"open_partners": True}}
TEAMS |= {f"catch {catch}": {"signals": 2, "catch": catch} for catch in (0, 0.5, 1)}
SEEDS, HANDS = 3, 200_000


class Silent:
    """A team without gestures, at any table. It keeps a still face, and looks at nobody."""

    thread_safe = True

    def __init__(self, agent):
        self._agent = agent

    def probabilities(self, views):
        records, table = plain(views).records.copy(), np.zeros(views.mask.shape, np.float32)
        records["partner"] = NONE
        own = self._agent.probabilities(Views(self._agent.rules, records))
        gesture = views.asked == GESTURE
        table[~gesture, : own.shape[1]] = own[~gesture]
        table[gesture, actions_of(views.rules).signals.start % table.shape[1]] = 1
        return table


def trained(folder: Path, **settings):
    run = truc_agents.train(out=folder, resume=True, **SETTINGS, **settings)
    if run.interrupted:
        sys.exit("Stopped. The same command goes on.")
    return truc_agents.load(run.checkpoint)


def measured(team, silent) -> dict[str, tuple[float, ...]]:
    """Each figure, with its 95% interval over the deals."""
    duel = truc_agents.duel(team, Silent(silent), team.rules, HANDS, episode="hand")
    figures = {"worth": (duel.points_per_hand, *duel.points_interval)}
    if team.rules.signals:
        found = truc_agents.bluffs(team, matches=2000, episode="hand").gestures
        figures |= {
            name: (each.value, *each.interval) for name, each in found.items() if each.count
        }
    return figures


def main(folder: Path, steps: int = 8_000_000) -> None:
    rows = []
    for seed in range(SEEDS):
        teams = {}
        for name, options in TEAMS.items():
            teams[name] = trained(folder / f"{name} {seed}", seed=seed, steps=steps, **options)
            for measure, figures in measured(teams[name], teams["silent"]).items():
                rows.append((name, seed, measure, *figures))
                print(*rows[-1], flush=True)
    table = pandas.DataFrame(rows, columns=["team", "seed", "measure", "value", "low", "high"])
    table.round(4).to_csv(folder / "gestures.csv", index=False)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
