"""Train an agent by self-play. Settings come from the defaults, then CONFIG, then flags."""

import sys
import tomllib
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from truc_agents.cli.common import (
    add_json,
    count,
    print_json,
    print_table,
    rule_options,
)
from truc_agents.evaluation.duels import Duel, duel
from truc_agents.policies.importing import names_code
from truc_agents.policies.loading import load
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.reports.wording import percent, signed
from truc_agents.training.algorithms.settings import BUILT_IN
from truc_agents.training.run.declared import ARGUMENTS, declared_by, own_names, shared_defaults
from truc_agents.training.run.games import KINDS
from truc_agents.training.run.resolving import overridden
from truc_agents.training.run.settings import (
    OF_ALGORITHMS,
    settings,
)
from truc_agents.training.run.stopping import Abandoned, resume_command
from truc_agents.work.progress import progress_bar
from truc_env.errors import TrucError

_FINAL_MATCHES = 100  # times as many as at each checkpoint


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a TOML file of settings")
    parser.add_argument("--out", metavar="DIR", help="the run folder (default: a new one in runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or the last run")
    add_json(parser)
    add_settings(parser, "settings")


def add_settings(parser: ArgumentParser, title: str, but: Sequence[str] = ()) -> None:
    """A flag for each of the run's settings, grouped by the algorithms that read them."""
    groups: dict[str, Any] = {"": parser.add_argument_group(title)}
    groups[""].add_argument(
        "--players", type=count, metavar="2|4|6", help="change the number of seats"
    )
    groups[""].add_argument(
        "--set",
        action="append",
        type=_assignment,
        metavar="NAME=VALUE",
        help="any setting, also one that only the algorithm declares",
    )
    others = {name: shared_defaults(each) for name, each in BUILT_IN.items()}
    of_ppo = others.pop("ppo")
    for section, name, declared in (each for each in settings() if each[1] not in but):
        group = "" if section in ("ppo", "replay") else section
        if name in OF_ALGORITHMS:
            group = " and ".join(n for n, each in BUILT_IN.items() if name in each.model_fields)
        if group not in groups:
            groups[group] = parser.add_argument_group(group)
        default = of_ppo.get(name, getattr(declared.default, "name", declared.default))
        special = [(kind.name, kind.defaults) for kind in KINDS]
        special += [(n, each) for n, each in others.items() if each.get(name) != default]
        also = "".join(f"; for {who}, {usual[name]}" for who, usual in special if name in usual)
        text = f"{declared.description}"
        if default not in (None, ()):
            text += f" (default: {default}{also})"
        form: dict[str, Any] = {"metavar": "X"}
        if declared.annotation is bool:
            form = {"action": BooleanOptionalAction}
        elif default == ():
            form["nargs"] = "+"
        elif name == "algorithm":
            form["action"] = _Algorithm
        groups[group].add_argument(f"--{name.replace('_', '-')}", help=text, **form)
    for name in BUILT_IN:
        _describe_own(parser, name)


def _describe_own(parser: ArgumentParser, algorithm: str) -> None:
    declared = declared_by(algorithm)
    if declared is not None and (names := own_names(declared)):
        fields = {name: declared.model_fields[name] for name in names}
        parts = [
            f"{name}={'VALUE' if each.is_required() else each.default}"
            + (f" ({each.description})" if each.description else "")
            for name, each in fields.items()
        ]
        parser.add_argument_group(f"{algorithm}, by --set", "; ".join(parts))


class _Algorithm(Action):
    """A `--help` that follows also shows the settings of the user's algorithm."""

    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, *_: Any) -> None:
        args.algorithm = value
        with suppress(TrucError):  # which the command itself reports
            if names_code(value):
                _describe_own(parser, value)


def _assignment(text: str) -> tuple[str, Any]:
    """The value is read as in a config, or else taken as text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals) or name in ARGUMENTS:
        raise ArgumentTypeError(f"write a setting as NAME=VALUE, not {text[:40]!r}")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value


def settings_of(args: Namespace) -> dict[str, Any]:
    flags = {name: getattr(args, name) for _, name, _ in settings()} | rule_options(args)
    assigned = overridden({}, dict(args.set or ()))
    for name in (name for name in assigned if flags.get(name) is not None):
        raise TrucError(f"{name} is set twice, by its flag and by --set.")
    return flags | assigned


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
