"""Write a trained agent as ONNX, from `observations` and `masks` to `probabilities` by action."""

from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_env import Rules
from truc_env.rules.actions import action_names
from truc_env.system.files import write_atomically
from truc_env.views.observation import layout


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="champion, a checkpoint or a run folder")
    parser.add_argument("--out", type=common.output(".onnx"), required=True, metavar="FILE.onnx")
    common.add_model(parser)
    common.add_rules(parser)
    common.add_json(parser)


def run(args: Namespace) -> None:
    from truc_agents.policies.networks.exporting import as_onnx, export

    options = common.rule_options(args)
    rules = Rules.load(args.rules or "catalan", **options) if options else args.rules
    module = export(args.agent, rules, model=args.model)
    write_atomically(args.out, as_onnx(module))
    inputs, actions = layout(module.rules).size, action_names(module.rules)
    if args.json:
        common.print_json({"file": args.out, "inputs": inputs, "actions": actions})
        return
    print(f"{args.out} plays {module.rules.name}.")
    print(f"It takes observations, float32[n, {inputs}], and masks, bool[n, {len(actions)}].")
    print(f"It gives probabilities, float32[n, {len(actions)}], of: {', '.join(actions)}.")
