"""The long jobs on two cores. Each keeps its files in the folder given.

python benchmarks/jobs.py runs/jobs [JOB...]
"""

import csv
import sys
from pathlib import Path

from measure import Job, header, row, truc


def report(name: str, job: Job, result: str) -> None:
    row(name, f"{job.seconds:,.0f} s", f"{job.gigabytes:.2f} GB", result)


def train(folder: Path, rules: str = "catalan") -> None:
    job = truc("train", "--rules", rules, "--out", folder / rules)
    speed = job.result["decisions"] / job.result["seconds"]
    duels = ", ".join(
        "{} {:.1%} ({:.1%} to {:.1%})".format(name, duel["win_rate"], *duel["interval"])
        for name, duel in job.result["against"].items()
    )
    report(f"train {rules}", job, f"{speed:,.0f} decisions a second; {duels}")


def train_hand(folder: Path, minutes: int) -> None:
    out = folder / f"hand-{minutes}"
    job = truc("train", "--episode", "hand", "--minutes", minutes, "--out", out)
    found = truc("exploit", out, "--episode", "hand").result["exploitability"]
    result = f"{job.result['decisions']:,} decisions, exploitability {found:.4f}"
    report(f"train on hands for {minutes} minutes", job, result)


def solve_hand(folder: Path) -> None:
    job = truc("solve", "--episode", "hand", "--out", folder / "hand")
    result = "value {value:.4f}, exploitability {exploitability:.5f}".format(**job.result)
    report("solve a hand", job, result)


def solve_match(folder: Path) -> None:
    job = truc("solve", "--out", folder / "match")
    result = "value {value:.4f}, exploitability {exploitability:.5f}".format(**job.result)
    report("solve the match", job, result)
    with (folder / "catalan-chances.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["leader \\ dealer", *range(len(job.result["values"]))])
        writer.writerows(
            [n, *(f"{v:.4f}" for v in vs)] for n, vs in enumerate(job.result["values"])
        )


def exploit(folder: Path, episode: str) -> None:
    job = truc("exploit", folder / "catalan", "--episode", episode)
    report(f"exploit that network, {episode}", job, f"{job.result['exploitability']:.4f}")


JOBS = {
    "train": train,
    "train-teams": lambda folder: train(folder, "le-truc"),
    "train-hand": lambda folder: train_hand(folder, 2),
    "train-hand-long": lambda folder: train_hand(folder, 20),
    "solve-hand": solve_hand,
    "solve-match": solve_match,
    "exploit-hand": lambda folder: exploit(folder, "hand"),
    "exploit-match": lambda folder: exploit(folder, "match"),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(JOBS):
        sys.exit(f"{__doc__}\nThe jobs: {', '.join(JOBS)}")
    header("job", "time", "memory", "result")
    for name in sys.argv[2:] or JOBS:
        JOBS[name](Path(sys.argv[1]))
