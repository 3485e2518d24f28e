"""A review in words and tables, for the terminal and for a page."""

from truc_agents.analysis.reviewing import Review
from truc_agents.wording import Table, reply_counts, worth


def basis(exact: bool, judge: str, episode: str) -> str:
    """What move values mean, and where they come from."""
    unit = "the chance of winning the match" if episode == "match" else "the points of one hand"
    if exact:
        return f"Values are exact: {unit} against {judge}, with the best play from there on."
    return (
        f"Values are estimates from rollouts, with 95% intervals: {unit}, "
        f"if every seat goes on as {judge}."
    )


def summary(result: Review) -> list[str]:
    whose = "both sides" if result.side is None else f"side {result.side}"
    decisions, hands = (
        f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"
        for n, noun in ((result.decisions, "decision"), (result.hands, "hand"))
    )
    lines = [
        f"{decisions} of {whose}, in {hands} of {result.rules.name}.",
        basis(result.exact, result.judge, result.episode),
    ]
    if result.off_path:
        lines.append(
            f"{result.off_path:,} came after a move that {result.judge} never makes. "
            "Such a move is taken for a slip, which tells nothing of the cards."
        )
    return lines + reply_counts(result.replies)


def figures(result: Review) -> Table:
    each, whose = ("", "") if result.side else (", for each side", ", for side 0")
    rows = [[f"loss{each}", worth(result.loss_per_hand, result.interval, result.episode)]]
    for name, figure in (
        ("result", result.result),
        ("of which skill", result.skill),
        ("of which luck", result.luck),
    ):
        rows.append([name + whose, worth(figure.value, figure.interval, result.episode, "+")])
    return ["a hand", "mean, with its 95% interval"], rows


def kinds(result: Review) -> Table:
    ranked = sorted(result.kinds.items(), key=lambda item: -item[1][1])
    rows = [[kind, f"{n:,}", worth(lost, None, result.episode)] for kind, (n, lost) in ranked if n]
    return ["mistake", "times", "loss a hand"], rows
