"""The long jobs on two cores. Each keeps its files in the folder given.

python benchmarks/jobs.py runs/jobs [JOB...]
"""

import csv
import itertools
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


def solve(name: str, *words: object) -> Job:
    job = truc("solve", *words)
    report(name, job, "value {value:.4f}, exploitability {exploitability:.5f}".format(**job.result))
    return job


def solve_trumps(folder: Path) -> None:
    game = "--rules", "le-truc-fixed", "--players", 2, "--episode", "hand"
    solve("solve a hand of le-truc-fixed", *game, "--tolerance", 0.005, "--out", folder / "trumps")


def solve_brink(folder: Path) -> None:
    for rules, score in itertools.product(("le-truc", "paulista"), ("11-11", "11-10")):
        game = "--rules", rules, "--players", 2, "--score", score, "--tolerance", 0.001
        solve(f"solve {rules} at {score}", *game, "--out", folder / f"{rules}-{score}")


def solve_match(folder: Path) -> None:
    job = solve("solve the match", "--out", folder / "match")
    with (folder / "catalan-chances.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["leader \\ dealer", *range(len(job.result["values"]))])
        writer.writerows(
            [n, *(f"{v:.4f}" for v in vs)] for n, vs in enumerate(job.result["values"])
        )


def exploit(folder: Path, episode: str) -> None:
    job = truc("exploit", folder / "catalan", "--episode", episode)
    report(f"exploit that network, {episode}", job, f"{job.result['exploitability']:.4f}")


def exploit_teams(folder: Path) -> None:
    for suits in "oceb", "ocebxy":
        rules, out = folder / f"{suits}.toml", folder / suits
        folder.mkdir(parents=True, exist_ok=True)
        rules.write_text(f'base = "mini-teams"\nsuits = "{suits}"\n')
        truc(
            "train",
            "--rules",
            rules,
            "--episode",
            "hand",
            "--steps",
            10**7,
            "--matches",
            0,
            "--out",
            out,
        )
        job = truc("exploit", out, "--episode", "hand")
        report(f"exploit a team, {len(suits)} suits", job, f"{job.result['exploitability']:.4f}")


JOBS = {
    "train": train,
    "train-teams": lambda folder: train(folder, "le-truc"),
    "train-hand": lambda folder: train_hand(folder, 2),
    "train-hand-long": lambda folder: train_hand(folder, 20),
    "solve-hand": lambda folder: solve(
        "solve a hand", "--episode", "hand", "--out", folder / "hand"
    ),
    "solve-match": solve_match,
    "solve-trumps": solve_trumps,
    "solve-brink": solve_brink,
    "solve-teams": lambda folder: solve(
        "solve mini-teams", "--rules", "mini-teams", "--episode", "hand", "--out", folder / "teams"
    ),
    "exploit-teams": exploit_teams,
    "exploit-hand": lambda folder: exploit(folder, "hand"),
    "exploit-match": lambda folder: exploit(folder, "match"),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(JOBS):
        sys.exit(f"{__doc__}\nThe jobs: {', '.join(JOBS)}")
    header("job", "time", "memory", "result")
    for name in sys.argv[2:] or JOBS:
        JOBS[name](Path(sys.argv[1]))
