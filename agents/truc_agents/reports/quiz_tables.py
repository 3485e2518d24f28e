"""A quiz's result in words and a table."""

from truc_agents.evaluation.quiz.scoring import Part, Quiz
from truc_agents.reports.wording import Table, percent
from truc_agents.work.wording import worth


def summary(result: Quiz) -> list[str]:
    lines = [
        f"{result.agent} at {result.positions:,} positions of the quiz, version {result.version}.",
        f"score      {worth(result.score, result.score_interval, 'hand')}; lower is better",
        f"loss       {worth(result.loss, result.interval, 'hand')} a decision",
        f"imbalance  {worth(result.imbalance, None, 'hand')}, from betting too often or too seldom",
    ]
    if (replies := result.replies).decisions:
        lines.append(f"invalid    {percent(result.invalid, result.invalid_interval)} of replies")
        if replies.cut_off:
            lines.append(
                f"The token limit cut off {replies.cut_off:,} replies. "
                "Those that had named no move are left out."
            )
        if replies.reply_tokens:
            lines.append(
                f"It read {replies.prompt_tokens:,} tokens and wrote {replies.reply_tokens:,}."
            )
    return lines


def kinds(result: Quiz) -> Table:
    def row(kind: str, part: Part) -> list[str]:
        loss = worth(part.loss, part.interval, "hand").replace(" points", "")
        bets = (
            percent(part.bets.rate, part.bets.interval, 0),
            percent(part.bets.equilibrium, None, 0),
        )
        invalid = [percent(part.invalid, part.invalid_interval, 0)] * in_text
        return [kind, str(part.positions), loss, *bets, *invalid]

    in_text = bool(result.replies.decisions)
    header = ["kind", "positions", "loss", "raises or calls", "equilibrium", *["invalid"] * in_text]
    return header, [row(*each) for each in result.kinds.items()]
