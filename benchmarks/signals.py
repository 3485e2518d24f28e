"""The worth of perfect signals in `le-truc`: partners who see each other's cards, against two
who do not. Each team has had the same self-play under its own rules.

python benchmarks/signals.py DIR
"""

import sys
from pathlib import Path

import truc_agents
from truc_agents.wording import percent, signed
from truc_env import Views
from truc_env.rules.constants import NONE

STEPS = 10_000_000


class Unseeing:
    """An agent for closed hands at a table with open ones. It looks only where its rules let it."""

    thread_safe = True

    def __init__(self, agent):
        self._agent = agent

    def probabilities(self, views):
        records = views.records.copy()
        records["partner"][views.on_brink[:, 0] <= views.on_brink[:, 1]] = NONE
        return self._agent.probabilities(Views(self._agent.rules, records))


def team(folder: Path, open_partners: bool):
    settings = {"rules": "le-truc", "open_partners": open_partners, "steps": STEPS, "matches": 0}
    run = truc_agents.train(out=folder, resume=True, **settings)
    if run.interrupted:
        sys.exit("Stopped. The same command goes on.")
    return truc_agents.load(run.checkpoint)


def main(folder: Path) -> None:
    seeing, closed = team(folder / "open", True), team(folder / "closed", False)
    result = truc_agents.duel(seeing, Unseeing(closed), seeing.rules, matches=40_000)
    print(f"The team that sees wins {percent(result.win_rate, result.interval)} of matches,")
    print(f"and {signed(result.points_per_hand, result.points_interval)} points a hand.")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
