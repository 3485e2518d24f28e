"""Print a game's options, its actions and the layout of its observation."""

import json
from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_env.errors import TrucError
from truc_env.rules import PRESETS, Rules
from truc_env.rules.actions import action_names
from truc_env.views import observation


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the same as --rules")
    common.add_rules(parser)
    common.add_json(parser)


def run(args: Namespace) -> None:
    named = [name for name in (args.name, args.rules) if name is not None] or ["catalan"]
    rules = Rules.load(named[0], **common.rule_options(args))
    if rules != Rules.load(named[-1], **common.rule_options(args)):
        raise TrucError(f"{args.name} and --rules {args.rules} are two games. Name one.")
    layout, actions = observation.layout(rules), action_names(rules)
    fields = [(field, layout.columns[name]) for name, field in layout.fields.items() if field.size]
    if args.json:
        listed = [vars(field) | {"start": at.start, "stop": at.stop} for field, at in fields]
        described = {"version": observation.VERSION, "size": layout.size, "fields": listed}
        common.print_json({"rules": rules, "actions": actions, "observation": described})
        return
    print(f"{rules.name}    (presets: {', '.join(PRESETS)})\n")
    common.print_table(
        ("option", "value"), ((n, json.dumps(v)) for n, v in rules.options().items())
    )
    print()
    common.print_table(("action", "meaning"), enumerate(actions))
    print(f"\nObservation version {observation.VERSION}: {layout.size} zeros and ones.")
    print("Seats count from the viewer, who is 0.\n")
    rows = (
        (
            f"{at.start}:{at.stop}",
            f.name,
            "x".join(map(str, (*f.shape, f.width))),
            f.code,
            f.meaning,
        )
        for f, at in fields
    )
    common.print_table(("columns", "field", "shape", "code", "meaning"), rows)
