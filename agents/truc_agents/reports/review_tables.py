"""A review in words and tables, for the terminal and for a page."""

from truc_agents.analysis.reviewing import Review
from truc_agents.reports.wording import Table, reply_counts
from truc_agents.work.wording import EPISODES, worth


def basis(exact: bool, judge: str, episode: str, teams: bool) -> str:
    """What move values mean, and where they come from."""
    unit = "the chance of winning the match" if episode == "match" else "the points of one hand"
    if exact and teams:
        return f"Values are exact: {unit}, if every seat goes on as {judge}."
    if exact:
        return f"Values are exact: {unit} against {judge}, with the best play from there on."
    return (
        f"Values are estimates from rollouts, with 95% intervals: {unit}, "
        f"if every seat goes on as {judge}."
    )


def summary(result: Review) -> list[str]:
    whose = "both sides" if result.side is None else f"side {result.side}"
    whose = whose if result.seat is None else f"seat {result.seat}"
    decisions, hands = (
        f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"
        for n, noun in ((result.decisions, "decision"), (result.hands, "hand"))
    )
    game = f"{result.rules.name}, played as {EPISODES[result.episode]}"
    lines = [
        f"{decisions} of {whose}, in {hands} of {game}.",
        basis(result.exact, result.judge, result.episode, result.rules.players > 2),
        "Luck is what the deals were worth. Play is the rest, by all seats.",
    ]
    if not result.exact:
        lines.append("A loss is a lower bound, since rollouts may miss the best move.")
    if result.off_path:
        lines.append(
            f"{result.off_path:,} came after moves that {result.judge} almost never makes. Those "
            "may be slips with any cards, so these decisions' values are a guess."
        )
    return lines + reply_counts(result.replies)


def figures(result: Review) -> Table:
    each, whose = ("", "") if result.side else (", for each side", ", for side 0")
    whose = ", for its side" if result.seat is not None and result.rules.players > 2 else whose
    seats = result.seats if len(result.seats) > 1 else {}
    listed = [
        (f"loss{each}", result.loss_per_hand, result.interval, ""),
        *((f"loss of seat {seat}", own.value, own.interval, "") for seat, own in seats.items()),
        (f"result{whose}", result.result.value, result.result.interval, "+"),
        ("of which luck", result.luck.value, result.luck.interval, "+"),
        ("of which play", result.skill.value, result.skill.interval, "+"),
    ]
    several = result.groups > 1  # one match says nothing of how others would vary
    rows = [
        [name, worth(value, interval if several else None, result.episode, sign)]
        for name, value, interval, sign in listed
    ]
    return ["a hand", "mean, with its 95% interval" if several else "mean"], rows


def kinds(result: Review) -> Table:
    ranked = sorted(result.kinds.items(), key=lambda item: -item[1][1])
    rows = [[kind, f"{n:,}", worth(lost, None, result.episode)] for kind, (n, lost) in ranked if n]
    return ["mistake", "times", "loss a hand"], rows
