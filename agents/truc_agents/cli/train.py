"""Train an agent by self-play. Settings come from the defaults, then CONFIG, then flags."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from typing import Any

from truc_agents.cli.common import (
    add_json,
    count,
    print_json,
    print_table,
    rule_options,
)
from truc_agents.evaluation.duels import Duel, duel
from truc_agents.policies.loading import load
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.reports.wording import percent, signed
from truc_agents.training.run.settings import ALGORITHM_DEFAULTS, TEAM_DEFAULTS, settings
from truc_agents.training.run.stopping import Abandoned, resume_command
from truc_agents.work.progress import progress_bar

_FINAL_MATCHES = 100  # times as many as at each checkpoint


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a TOML file of settings")
    parser.add_argument("--out", metavar="DIR", help="the run folder (default: a new one in runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or the last run")
    add_json(parser)
    add_settings(parser, "settings")


def add_settings(parser: ArgumentParser, title: str, but: Sequence[str] = ()) -> None:
    groups: dict[str, Any] = {"": parser.add_argument_group(title)}
    groups[""].add_argument(
        "--players", type=count, metavar="2|4|6", help="change the number of seats"
    )
    for section, name, declared in (each for each in settings() if each[1] not in but):
        if section not in groups:
            groups[section] = parser.add_argument_group(f"[{section}]")
        default = getattr(declared.default, "name", declared.default)
        others = {"teams": TEAM_DEFAULTS, **ALGORITHM_DEFAULTS}.items()
        also = "".join(f"; for {who}, {usual[name]}" for who, usual in others if name in usual)
        text = f"{declared.description}"
        if default not in (None, ()):
            text += f" (default: {default}{also})"
        form: dict[str, Any] = {"metavar": "X"}
        if declared.annotation is bool:
            form = {"action": BooleanOptionalAction}
        elif default == ():
            form["nargs"] = "+"
        groups[section].add_argument(f"--{name.replace('_', '-')}", help=text, **form)


def settings_of(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for _, name, _ in settings()} | rule_options(args)


def run(args: Namespace) -> None:
    from truc_agents.training.run.loop import run_training
    from truc_agents.training.run.ranks import launched_rank

    flags = settings_of(args)
    speaks = launched_rank() == 0
    try:
        with progress_bar("training", speaks) as progress:
            flags |= {"out": args.out, "resume": args.resume, "progress": progress}
            result = run_training(args.config, **flags)
    except Abandoned as stop:
        if speaks:
            print(f"Stopped at its last checkpoint. {stop}", file=sys.stderr)
        raise
    if not speaks:
        return
    config = result.config
    duels: dict[str, Duel] = {}
    if result.interrupted:
        command = resume_command(result.folder, config)
        print(f"Stopped and saved. Go on with: {command}", file=sys.stderr)
    elif config.log.matches:
        agent = load(result.checkpoint, model=config.model)
        matches = min(_FINAL_MATCHES * config.log.matches, 20_000)
        with progress_bar("evaluating") as progress:
            for name in SCRIPTED:
                progress(len(duels) / len(SCRIPTED), name)
                duels[name] = duel(agent, name, config.rules, matches, episode=config.episode)
    if args.json:
        print_json(result, against=duels)
        return
    speed = result.decisions / max(result.seconds, 1e-9)
    print(f"{result.decisions:,} decisions in {result.seconds:.0f} s ({speed:,.0f} a second).")
    print(f"Checkpoint: {result.checkpoint}")
    if duels:
        games = "matches" if config.episode == "match" else "hands"
        print(f"\n{config.rules.name}, {matches:,} duplicate {games} each, with 95% intervals:")
        rows = (
            (name, percent(d.win_rate, d.interval), signed(d.points_per_hand, d.points_interval))
            for name, d in duels.items()
        )
        print_table(("against", "win rate", "points a hand"), rows)
