"""A review that can be stepped through: every move's frame, and each decision's options."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truc_agents.analysis.judges import Judge, judging
from truc_agents.analysis.losses import KINDS, NO_MISTAKE, Losses, losses_in
from truc_agents.analysis.record_file import Record
from truc_agents.analysis.reviewing import SAMPLES, side_in
from truc_agents.web.frames import frame
from truc_agents.web.moves import deed, described
from truc_agents.web.totals import figure, totals
from truc_agents.web.uploads import Hands
from truc_agents.web.words import YOU
from truc_agents.work.progress import progress_bar
from truc_env import records
from truc_env.agents.policy import Policy, ask
from truc_env.engine.state import Array
from truc_env.errors import check_choice
from truc_env.render.replies import replies_in
from truc_env.tables.game import Game


class _Doubt(NamedTuple):
    """The margins that come of estimating what each score is worth: that of a value in some hand,
    and that of a difference of values, as a share of it."""

    value: float
    share: float

    @classmethod
    def of(cls, before: dict[str, Any], stake: dict[str, Any]) -> "_Doubt":
        margin = stake["margin"] or 0
        return cls(before["margin"] or 0, margin and margin / max(abs(stake["value"]), margin))


def review(
    hands: Hands, judge: Policy, adviser: Policy, player: str, names: Sequence[str]
) -> dict[str, Any]:
    """`player` is a seat, or "a" or "b" for all the seats of a duel's agent. A seat that is named
    "You" is shown only what it saw. The `adviser` is the agent that gives hints at the table."""
    rules, of_duel = hands.rules, all("side_of_a" in record for record in hands.records)
    players = {str(seat): name for seat, name in enumerate(names)}
    players |= {"a": "Agent a", "b": "Agent b"} if of_duel else {}
    player = check_choice("player", player, players)
    match = _as_one_match(hands.records) if hands.episode == "match" else None
    ordered = match or hands.records
    games = [[game.copy() for game in records.steps(record)] for record in ordered]
    firsts = [side_in(record, player, "the file") for record in ordered]
    found, losses, doubts = [], [], []
    with judging(judge, rules, hands.episode, 0, SAMPLES) as judged:
        ended = np.concatenate([steps[-1]._tables.state for steps in games])
        summed = totals(judged, ended, np.array(firsts) & 1)
        for number, (record, first) in enumerate(zip(ordered, firsts, strict=True)):
            with progress_bar(f"judging hand {number + 1} of {len(ordered)}") as report:
                report(number / len(ordered))
                seats = [first] if player.isdecimal() else range(first, rules.players, 2)
                doubt = _Doubt.of(summed["before"][number], summed["stake"][number])
                steps, lost = _hand(judged, adviser, record, games[number], seats, names, doubt)
            found.append(steps)
            losses.append(lost)
            doubts.append(doubt.share * lost.mean())
    loss, score = np.sum(losses, axis=0), found[-1][-1]["frame"]["standing"]
    return summed | {
        "hands": found,
        "loss": figure(loss.mean(), loss, math.hypot(*doubts)),
        "one_match": match is not None,
        "over": max(score) >= rules.target,
        "names": list(names),
        "players": list(players.items()),
        "player": player,
        "exact": judged.exact,
        "episode": hands.episode,
    }


def _as_one_match(hands: list[Record]) -> list[Record] | None:
    """In the order of play, if they follow each other."""

    def score(record: Record) -> Array:
        return np.array(record.get("score") or (0, 0))

    ordered = sorted(hands, key=lambda record: (score(record).sum(), sum(record["points"])))
    pairs = itertools.pairwise(ordered)
    return ordered if all((score(a) + a["points"] == score(b)).all() for a, b in pairs) else None


def _hand(
    judge: Judge,
    adviser: Policy,
    record: Record,
    games: list[Game],
    seats: Sequence[int],
    names: Sequence[str],
    doubt: _Doubt,
) -> tuple[list[dict[str, Any]], Array]:
    """Its steps, and the replicates of what these seats lost."""
    viewer, said = names.index(YOU) if YOU in names else None, replies_in(record)
    steps: list[dict[str, Any]] = [{"frame": frame(game.hand, viewer, names)} for game in games]
    losses = losses_in(judge, games[-1]._tables.state)
    own = np.flatnonzero(np.isin(losses.moves.states["seat"], seats))
    for row in own.tolist():
        played, hints = games[-1].hand.moves[row][1], ask(adviser, games[row].view())[0]
        steps[row]["decision"] = _decision(losses, row, games[row], played, doubt) | {
            "hint": float(hints[losses.moves.actions[row]]),
            "reply": said[row].texts[-1] if row in said else None,
        }
    return steps, losses.replicates[own].sum(axis=0)


def _decision(losses: Losses, row: int, game: Game, played: str, doubt: _Doubt) -> dict[str, Any]:
    values, kind = losses.values.replicates[row], losses.kind[row]
    moves = {action: move for move, action in game.move_actions().items()}
    moves[losses.moves.actions[row]] = played  # of several cards of one kind
    ranked = sorted(moves, key=lambda action: (-values[:, action].mean(), moves[action] != played))
    options = []
    for action in ranked:
        cost = values[:, ranked[0]] - values[:, action]
        options.append(
            described(game.rules, losses.moves.states[row], moves[action])
            | {
                "worth": figure(values[:, action].mean(), values[:, action], doubt.value),
                "cost": figure(cost.mean(), cost, doubt.share * cost.mean()),
                "probability": float(losses.chances[row, action]),
                "played": moves[action] == played,
            }
        )
    mistake = None if kind == NO_MISTAKE else KINDS[kind]
    chosen = next(option for option in options if option["played"])
    words = deed(game.hand, chosen)
    return {"options": options, "cost": chosen["cost"], "mistake": mistake, "deed": words}
