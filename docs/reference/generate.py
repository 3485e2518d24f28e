"""Write the reference's pages of names, commands and settings, from the code itself.

What these pages show is promised to users, so `PUBLIC` lists it by hand.
"""

import argparse
import dataclasses
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

from truc_agents.cli import COMMANDS
from truc_agents.training.algorithms.settings import BUILT_IN
from truc_agents.training.run.declared import own_names, shared_defaults
from truc_agents.training.run.games import KINDS
from truc_agents.training.run.resolving import changed
from truc_agents.training.run.settings import Config, settings

# By heading and module: each name, and after a colon the members to show.
PUBLIC = {
    "Training": {
        "truc_agents": [
            *("train", "Run", "compare", "Comparison", "export", "Algorithm: update"),
            "Trainer: network critic optimiser play traverse memory logits values backward step"
            " extra_loss mean map progress rng",
            "Batch: observations views actions hand seat sparring mask probabilities taken returns"
            " lambda_returns next_turn noting log_policy in_slots split join",
            "Soap",
        ]
    },
    "Agents": {
        "truc_agents": [
            *("load", "act", "as_policy", "mixture", "text_agent", "Policy: probabilities"),
            "Player: decide hand_ended match_ended",
        ]
    },
    "Measuring": {
        "truc_agents": [
            *("duel", "Duel", "tournament", "Tournament", "crossplay", "Crossplay"),
            *("exploit", "Exploit", "solve", "Solution", "ask", "Answer", "review", "Review"),
            *("bluffs", "Bluffs: decisions hand", "bluffing_worth", "Worth", "strength"),
            *("quiz", "Quiz", "reward"),
        ]
    },
    "Plots": {"truc_agents.plots": ["ratings", "heat_map", "opening", "by_strength", "history"]},
    "Environments": {
        "truc_env": [
            "Rules: load name deck card options",
            "Game: play legal_moves view copy seat over score winner hand",
            "BatchEnv: reset step state",
            "Step",
            "Views: observation compact_observation mask stake moves from_observation",
            "TrucError",
            "IllegalMove",
        ],
        "truc_env.truc_v0": ["env: reset observe state render game"],
        "truc_env.single": ["SeatEnv: action_masks", "SeatVectorEnv: set_attr call"],
        "truc_env.sb3": ["TrucVecEnv: set_attr"],
        "truc_env.text": ["TextEnv: get_observation step close", "prompt", "read_replies"],
        "truc_env.openspiel": ["load_game", "view"],
        "truc_env.records": ["replay"],
    },
}
READERS = {
    "ppo": "Every algorithm reads `hands`, `learning_rate` and `sharpen`.",
    "replay": "Both `nfsp` and `deep-cfr` read the first three. The next two are of `nfsp`, and "
    "the last two of `deep-cfr`.",
}
_UNPROMISED = {"policy", "policies"}  # fields that results keep for their own reports
_NOT_MADE_BY_USERS = {"Trainer", "Batch", "Policy", "Player", "Views", "TrucError", "IllegalMove"}


def call(name: str, function: object) -> str:
    """A signature as one would type it: with defaults, and without annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


def described(thing: object) -> str:
    return re.sub(
        r"^>>> .*", r"```pycon\n\g<0>\n```", inspect.getdoc(thing) or "", flags=re.M | re.S
    )


def entry(module: str, line: str) -> list[str]:
    name, _, members = line.partition(": ")
    thing = pkgutil.resolve_name(f"{module}.{name}")
    is_data = dataclasses.is_dataclass(thing)
    full = f"{module}.{name}"
    head = f"`{full}`" if is_data or name in _NOT_MADE_BY_USERS else call(full, thing)
    parts = [f"### {name}", head, described(thing)]
    if is_data and name != "Batch":
        fields = [f.name for f in dataclasses.fields(thing) if f.name[0] != "_"]
        parts.append(f"Fields: {', '.join(f'`{f}`' for f in fields if f not in _UNPROMISED)}.")
    for each in members.split():
        member = getattr(thing, each)
        head = call(each, member) if callable(member) else f"`{each}`"
        text = described(member)
        parts.append(f"- {head}{': ' if text else ''}{text}".replace("\n", "\n  "))
    return parts


def python() -> list[str]:
    parts = [
        "# Python",
        "`rules` is a preset's name, a TOML file or a `Rules`, and `**options` change "
        "[its options](rules.md#options). An agent has [several forms](../evaluation.md#agents)."
        " Every result has `to_pandas()`, and draws itself in a notebook. `truc_env` also has the "
        "actions `FOLD`, `ACCEPT` and `RAISE`.",
    ]
    for heading, modules in PUBLIC.items():
        parts.append(f"## {heading}")
        for module, lines in modules.items():
            parts += [part for line in lines for part in entry(module, line)]
    return parts


def commands() -> list[str]:
    parts = [
        "# Commands",
        "Results go to stdout, and progress to stderr. Bad input gets one message and the exit "
        "status 2. `train` and `compare` also take each [setting](settings.md) as a flag.",
    ]
    for name, summary in COMMANDS.items():
        parser = argparse.ArgumentParser(
            f"truc {name}",
            usage=argparse.SUPPRESS,
            add_help=False,
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
        )
        importlib.import_module(f"truc_agents.cli.{name}").arguments(parser)
        # The groups after argparse's own two are the settings, which have their page.
        flags = "\n\n".join(parser.format_help().strip().split("\n\n")[:2])
        parts += [
            f"## truc {name}",
            f"{summary[0].upper()}{summary[1:]}.",
            f"```text\n{flags}\n```",
        ]
    return parts


def table(*rows: tuple[object, ...]) -> str:
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def shown(value: object) -> str:
    return "" if value in (None, ()) else str(getattr(value, "name", value)).lower()


def run_settings() -> list[str]:
    usual = changed(Config(), shared_defaults(BUILT_IN["ppo"])).flat()
    parts = [
        "# Settings",
        "Each is a key of a config, a flag such as `--learning-rate 3e-4`, and a keyword of `train`"
        " and `compare`. A new `minutes` or `steps` replaces both of the old limits. Some defaults "
        "[depend on the game](#defaults-by-game).",
    ]
    for section in dict.fromkeys(section for section, _, _ in settings()):
        rows = [
            (f"`{n}`", shown(usual[n]), each.description)
            for home, n, each in settings()
            if home == section
        ]
        parts.append(f"## [{section}]" if section else "## The run")
        if readers := READERS.get(section):
            parts.append(readers)
        parts.append(table(("setting", "default", "meaning"), *rows))
    by_game = [
        (f"`{n}`", shown(usual[n]), *(shown(kind.defaults.get(n)) for kind in KINDS))
        for n in usual
        if any(n in kind.defaults for kind in KINDS)
    ]
    parts += [
        "## Defaults by game",
        "In PPO's self-play, a setting takes the last value in its row that applies to the game. "
        "So `catalan` and `mini` take those for low stakes, and `mini-teams` both of a team's.",
        table(("setting", "any game", *(kind.name for kind in KINDS)), *by_game),
    ]
    for name, declared in BUILT_IN.items():
        other = {n: v for n, v in shared_defaults(declared).items() if v != usual[n]}
        own = {n: declared.model_fields[n] for n in own_names(declared)}
        rows = [(f"`{n}`", shown(value), "as above") for n, value in other.items()]
        rows += [(f"`--set {n}`", each.default, each.description) for n, each in own.items()]
        if rows:
            parts += [
                f"## With `--algorithm {name}`",
                table(("setting", "default", "meaning"), *rows),
            ]
    return parts


if __name__ == "__main__":
    for name, parts in (
        ("python", python()),
        ("commands", commands()),
        ("settings", run_settings()),
    ):
        text = "\n\n".join([parts[0], "<!-- `make docs` writes this page. -->", *parts[1:]])
        lines = (line.rstrip() + "\n" for line in text.splitlines())
        Path(__file__).with_name(f"{name}.md").write_text("".join(lines), encoding="utf-8")
