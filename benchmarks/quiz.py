"""Whether the quiz ranks agents as their exact exploitability does.

python benchmarks/quiz.py rank DIR    trains some of the agents in DIR
python benchmarks/quiz.py make        draws the quiz's positions, for a new version of it
"""

import gzip
import json
import sys
from pathlib import Path

from scipy.stats import kendalltau, spearmanr

import truc_agents
from measure import header, row
from truc_agents.evaluation.quiz.positions import positions
from truc_agents.evaluation.quiz.rows import QUIZ_FILE, QUIZ_RULES, QUIZ_SIZE

BUILT_IN = ["random", "caller", "maniac", "honest", "bluffer", "sampler", "champion", "equilibrium"]
RUNS = {
    "PPO, 300k": {"steps": 300_000},
    "PPO, 1M": {"steps": 1_000_000},
    "PPO, 5M": {"steps": 5_000_000},
    "NFSP, 1M": {"steps": 1_000_000, "algorithm": "nfsp"},
}


def make() -> None:
    rows = positions(QUIZ_RULES, "hand", QUIZ_SIZE, seed=2**40, with_quiz=True)
    text = "".join(f"{json.dumps(each)}\n" for each in rows)
    Path(str(QUIZ_FILE)).write_bytes(gzip.compress(text.encode(), mtime=0))


def rank(folder: str) -> None:
    agents = dict(zip(BUILT_IN, BUILT_IN, strict=True))
    for name, settings in RUNS.items():
        given = {"episode": "hand", "matches": 0, "resume": True, **settings}
        agents[name] = truc_agents.train(out=Path(folder, name), **given).checkpoint
    header("agent", "score", "loss", "bluffs", "calls", "exact exploitability")
    figures = []
    for name, agent in agents.items():
        found = truc_agents.quiz(agent)
        exact = truc_agents.exploit(agent, QUIZ_RULES, "hand").exploitability
        score = "{:.3f} ({:.3f} to {:.3f})".format(found.score, *found.score_interval)
        rates = f"{found.bluffs.rate:.0%}", f"{found.calls.rate:.0%}"
        row(name, score, f"{found.loss:.3f}", *rates, f"{exact:.3f}")
        figures.append((exact, found.score, found.loss))
    exact, *others = zip(*figures, strict=True)
    for name, values in zip(("score", "loss"), others, strict=True):
        rho, tau = (test(exact, values).statistic for test in (spearmanr, kendalltau))
        print(f"{name}: Spearman's rho {rho:.2f}, Kendall's tau {tau:.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["make"], ["rank"]):
        sys.exit(__doc__)
    {"make": make, "rank": rank}[sys.argv[1]](*sys.argv[2:])
