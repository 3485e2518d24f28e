"""How far a lower bound can be trusted, in single hands of games whose truth is known.

python benchmarks/calibration.py share METHOD MINUTES RULES AGENT NAME
python benchmarks/calibration.py ranking DIR STEPS ...

`share` measures how much of one agent's exact figure a method finds. `ranking` trains varied
agents of `mini-teams` in DIR, and measures Kendall's tau between their exact figures and the
bounds that `truc compare` would get with each `--exploiter-steps`. Both put their results into the
package: `truc exploit` prints the shares, and `truc compare` goes by the rankings.
"""

import dataclasses
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy.stats import kendalltau

import truc_agents
from truc_agents.evaluation.exploitability import bound
from truc_agents.training.exploiter import Exploiter
from truc_env import Rules
from truc_env.system.machine import core_count

TABLE = Path(bound.__file__).with_name("calibration.json")
TEAMS = Rules.load("mini-teams")
PLAIN = {"sparring": 0, "barrier": 0.045}
# Networks all, as in a comparison. Scripted agents would be far easier to rank.
RECIPES = {
    **{f"default, seed {seed}": {"steps": 10_000_000, "seed": seed} for seed in range(3)},
    "default, 3M": {"steps": 3_000_000},
    "default, 1M": {"steps": 1_000_000},
    "default, 300k": {"steps": 300_000},
    "no sparring": {"steps": 3_000_000, **PLAIN},
    "no pull": {"steps": 2_000_000, "pull": 0, "entropy": 0.2, "final_entropy": 0.08, **PLAIN},
    "league": {"steps": 1_000_000, "league": 0.5, "hands": 1024, **PLAIN},
    "narrow": {"steps": 2_000_000, "width": 32},
    "nfsp": {"steps": 1_000_000, "algorithm": "nfsp"},
    "deep-cfr": {"steps": 1_000_000, "algorithm": "deep-cfr"},
}


def store(table: str, keys: tuple[str, ...], new: dict) -> None:
    """In place of the row that has the same keys."""
    tables = json.loads(TABLE.read_text())
    tables[table] = [row for row in tables[table] if any(row[k] != new[k] for k in keys)] + [new]
    parts = (",\n".join(f"  {json.dumps(row)}" for row in rows) for rows in tables.values())
    text = ",\n".join(f' "{name}": [\n{part}\n ]' for name, part in zip(tables, parts, strict=True))
    TABLE.write_text(f"{{\n{text}\n}}\n")


def share(method: str, minutes: str, rules: str, agent: str, name: str) -> None:
    game, policy = Rules.load(rules), truc_agents.load(agent, rules)
    exact = truc_agents.exploit(policy, episode="hand", method="exact").exploitability
    found = truc_agents.exploit(policy, episode="hand", method=method, minutes=float(minutes))
    print(*found.curve, f"{found.exploitability / exact:.0%} of {exact:.4f}", sep="\n")
    # A search begins as `train` does, so it measures that method too.
    trained = next(point for point in found.curve if point.stage == "trained")
    points = {
        "train": (trained, round(trained.seconds / 60, 1)),
        method: (found.curve[-1], minutes),
    }
    for how, (point, spent) in points.items():
        low, high, gain, truth = (round(x, 4) for x in (*point.interval, point.bound, exact))
        work = how, game.name, game.players > 2, name, float(spent), core_count()
        row = bound.Calibration(*work, truth, gain, (low, high))
        store("shares", ("method", "game", "agent"), dataclasses.asdict(row))


def figures(folder: Path, settings: dict, budgets: list[int]) -> list[float]:
    """One agent's exact figure, and its bound with each budget."""
    if not folder.exists():
        truc_agents.train(out=folder, rules=TEAMS, episode="hand", threads=1, matches=0, **settings)
    agent = truc_agents.load(folder)
    found = [truc_agents.exploit(agent, episode="hand").exploitability]
    found += [Exploiter(agent, TEAMS, "hand", steps=steps, threads=1).bound() for steps in budgets]
    print(f"{folder.name:20}", *(f"{figure:.3f}" for figure in found), flush=True)
    return found


def ranking(folder: str, *steps: str) -> None:
    budgets, folders = [int(float(each)) for each in steps], [Path(folder, n) for n in RECIPES]
    with ProcessPoolExecutor(core_count()) as pool:
        rows = pool.map(figures, folders, RECIPES.values(), [budgets] * len(RECIPES))
        exact, *bounds = zip(*rows, strict=True)
    for budget, found in zip(budgets, bounds, strict=True):
        tau = round(float(kendalltau(exact, found).statistic), 3)
        print(f"{budget:,} decisions: tau {tau}")
        store("rankings", ("steps",), {"steps": budget, "agents": len(exact), "tau": tau})


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("share", "ranking"):
        sys.exit(__doc__)
    {"share": share, "ranking": ranking}[sys.argv[1]](*sys.argv[2:])
