"""A reward for training a language model on positions."""

from collections.abc import Sequence
from typing import Any

from truc_agents.evaluation.quiz.rows import views_of
from truc_env.adapters.text import check_reply, prompts
from truc_env.errors import TrucError
from truc_env.render.reading import Unreadable

_COLUMNS = ("version", "rules", "view", "values")


def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """For each completion, the value of its move less that of the best move. One that names no
    legal move is paid as the worst.

    This is the form that TRL's `GRPOTrainer` calls. A completion is a text, or a list of chat
    messages. `columns` are those of `truc positions`, each a list with an entry a completion.
    """
    for name in _COLUMNS:
        if len(columns.get(name, ())) != len(completions):
            raise TrucError(
                f'reward needs the column "{name}" of `truc positions`, with an entry for each of '
                f"the {len(completions)} completions."
            )
    paid = []
    for completion, version, rules, view, values in zip(
        completions, *(columns[name] for name in _COLUMNS), strict=True
    ):
        text = completion[-1]["content"] if isinstance(completion, list) else completion
        (asked,) = prompts(views_of(version, rules, [view]), "match")
        try:
            value = values[list(asked.moves.values()).index(asked.read(check_reply(text).text))]
        except Unreadable:
            value = min(values)
        paid.append(float(value - max(values)))
    return paid
