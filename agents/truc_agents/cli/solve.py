"""Solve a two-player game, or a small one for four. After a kill, the same command goes on."""

import sys
from argparse import ArgumentParser, Namespace

from truc_agents.cli import common
from truc_agents.solver.solving import TEAM_TOLERANCE, TOLERANCE, default_tolerance, solve
from truc_agents.work.progress import progress_bar
from truc_env.errors import normalise
from truc_env.rules import Rules


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the solution folder (default: in solutions/)")
    parser.add_argument(
        "--tolerance",
        type=float,
        help="stop at this exploitability (default: {hand} points for a hand, {teams} with "
        "teams, and {match} above an even chance for a match)".format(
            **TOLERANCE, teams=TEAM_TOLERANCE
        ),
    )
    common.add_score(parser, "only this score of the match: the leader's, then the dealer's")
    parser.add_argument("--resume", action="store_true", help="accepted, and never needed")
    common.add_rules(parser)
    common.add_episode(parser)
    common.add_json(parser)


def run(args: Namespace) -> None:
    rules = Rules.load("catalan" if args.rules is None else args.rules, **common.rule_options(args))
    with progress_bar("solving") as progress:
        solution = solve(
            rules,
            args.episode,
            out=args.out,
            tolerance=args.tolerance,
            progress=progress,
            score=common.score(args),
        )
    if solution.exploitability > solution.tolerance:
        print("truc solve: the iterations ran out before the tolerance was met.", file=sys.stderr)
    if solution.exploitability > default_tolerance(rules, normalise(args.episode)):
        print("truc solve: so loose a solution plays, but is no equilibrium.", file=sys.stderr)
    if args.json:
        common.print_json(solution)
        return
    print(
        f"Solved into {solution.folder}. A hand has {solution.information_sets:,} information sets."
    )
    if args.score is not None:
        print(f"value           from this score the leader wins {solution.value:.2%} of matches")
        print(f"exploitability  a best response gains {solution.exploitability:.3%} of matches")
        return
    if solution.values is None:
        print(f"value           {solution.value:+.4f} points a hand for the leader")
        whose = "a pair's " if rules.players > 2 else ""
        print(
            f"exploitability  {solution.exploitability:.5f} points a hand, by {whose}best response"
        )
        print("It plays for one hand's points, so in a match it is no equilibrium.")
        return
    print(f"value           the first leader wins {solution.value:.2%} of matches")
    print(f"exploitability  a best response wins {0.5 + solution.exploitability:.3%} of matches")
    print("\nThe leader's chance in percent, by its score (down) and the dealer's (across):")
    rows = ((a, *(f"{100 * v:4.1f}" for v in row)) for a, row in enumerate(solution.values))
    common.print_table(["", *map(str, range(len(solution.values)))], rows)
