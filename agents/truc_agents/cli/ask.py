"""Show what each move is worth at a position, what an agent does there, and who holds what."""

from argparse import ArgumentParser, Namespace

from truc_agents.analysis.asking import Answer, Option, ask
from truc_agents.cli import common
from truc_agents.reports.review_tables import basis
from truc_agents.reports.wording import percent, signed

_HARDLY_HERE = "{} almost never gets here with your cards."
_SLIPPED = (
    "Values are not exact: {0} almost never plays as another seat has, so its cards are a guess. "
    "They allow for a slip with any hand, and for {0} to play on from there."
)


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agent", nargs="?", metavar="AGENT", help=f"{common.AGENT_HELP} (default: the judge)"
    )
    parser.add_argument("--hand", required=True, nargs="+", metavar="CARD", help="as in 3o,7c,4b")
    parser.add_argument(
        "--moves",
        nargs="+",
        default=(),
        metavar="MOVE",
        help="every seat's so far, as in 4b,raise; down or signal is one that you did not see",
    )
    common.add_score(parser, "ours, then theirs")
    parser.add_argument(
        "--position",
        type=common.count,
        metavar="N",
        help="your seat, counted from the hand's leader, who is 0 (default: the one to move)",
    )
    parser.add_argument("--turned", metavar="CARD", help="where a card is turned for trumps")
    parser.add_argument(
        "--partner", nargs="+", metavar="CARD", help="its cards, where you see them"
    )
    parser.add_argument(
        "--said",
        nargs="+",
        metavar="COUNT",
        help="the envit's declarations in order, as in 27,good",
    )
    common.add_judge(parser)
    common.add_playing(parser)


def run(args: Namespace) -> None:
    answer = ask(
        args.agent,
        args.rules,
        hand=" ".join(args.hand),
        moves=" ".join(args.moves),
        score=common.score(args) or (0, 0),
        position=args.position,
        turned=args.turned,
        partner=args.partner and " ".join(args.partner),
        said=args.said and " ".join(args.said),
        episode=args.episode,
        judge=args.judge,
        seed=args.seed,
        model=args.model,
        **common.rule_options(args),
    )
    if args.json:
        common.print_json(answer)
        return
    print(f"{answer.rules.name}, for position {answer.position}:\n")
    players = list(dict.fromkeys([answer.agent, answer.judge]))
    rows = (_row(answer, option, len(players)) for option in answer.moves)
    common.print_table(("move", *players, "value"), rows)
    if "opponent" in answer.off_path:
        print(f"\n{_SLIPPED.format(answer.judge)}")
    else:
        print(f"\n{basis(answer.exact, answer.judge, answer.episode, answer.rules.players > 2)}")
    if "you" in answer.off_path:
        print(_HARDLY_HERE.format(answer.judge))
    for holding in answer.holdings:
        partner = (holding.position - answer.position) % 2 == 0
        who = f"Your {'partner' if partner else 'opponent'} at position {holding.position}"
        print(f"\n{who} holds at least one:")
        common.print_table(list(holding.cards), [[f"{p:.0%}" for p in holding.cards.values()]])
        print("Likeliest:", ", ".join(f"{hand} ({p:.1%})" for hand, p in holding.hands.items()))
        if holding.count is not None:
            print(f"Its count is {holding.count:.1f} on average.")


def _row(answer: Answer, option: Option, players: int) -> list[str]:
    chances = [percent(p) for p in (option.probability, option.judge_probability)[:players]]
    if answer.episode == "hand":
        return [option.move, *chances, signed(option.value, option.interval)]
    return [option.move, *chances, percent(option.value, option.interval, places=2)]
