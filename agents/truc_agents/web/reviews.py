"""A review that can be stepped through: every move's frame, and each decision's options."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.judges import Judge, judging
from truc_agents.analysis.losses import KINDS, NO_MISTAKE, Losses, losses_in
from truc_agents.analysis.luck import deal_luck
from truc_agents.analysis.record_file import RecordFile
from truc_agents.analysis.reviewing import SAMPLES, side_in
from truc_agents.analysis.values import interval_of
from truc_agents.evaluation.reports.review_tables import basis
from truc_agents.progress import progress_bar
from truc_agents.web.frames import frame
from truc_env import records
from truc_env.errors import TrucError
from truc_env.policy import Policy
from truc_env.render.replies import replies_in
from truc_env.rules import Rules
from truc_env.tables.game import Game

MAX_HANDS = 200
Record = dict[str, Any]


def read_upload(data: bytes) -> tuple[Rules, list[Record]]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(data)
        try:
            file = RecordFile(path)
            if file.hands > MAX_HANDS:
                raise TrucError(f"a file may have {MAX_HANDS} hands. For more, use truc review.")
            return file.rules, [line.record for line in file]
        except TrucError as error:
            raise TrucError(str(error).replace(str(path), "the file")) from None


def review(
    hands: Sequence[Record],
    rules: Rules,
    judge: tuple[str, Policy],
    episode: str,
    side: str,
    seat: int | None,
    names: Sequence[str],
) -> dict[str, Any]:
    """With a `seat`, it shows and judges only what that seat saw and did."""
    with judging(judge[1], rules, episode, 0, SAMPLES) as judged:
        found = []
        for number, record in enumerate(hands):
            with progress_bar(f"judging hand {number + 1} of {len(hands)}") as report:
                report(number / len(hands))
                ours = side_in(record, side, f"hand {number + 1}")
                found.append(_hand(judged, record, ours, seat, names))
    described = {"basis": basis(judged.exact, judge[0], episode), "episode": episode}
    return {"hands": found, "names": list(names), "judge": judge[0], **described}


def _hand(
    judge: Judge, record: Record, side: int, seat: int | None, names: Sequence[str]
) -> dict[str, Any]:
    steps, actions, said = [], [], replies_in(record)
    for game in records.steps(record):
        steps.append({"frame": frame(game.hand, seat, names), "decision": None})
        actions.append(_moves(game))
    ended, sides = game._tables.state, np.array([side])
    losses = losses_in(judge, ended)
    movers, usual = losses.moves.states["seat"], losses.chances
    own = movers & 1 == side
    for row in np.flatnonzero(own if seat is None else movers == seat).tolist():
        decision = _decision(losses, row, actions[row], usual[row].tolist(), judge.exact)
        reply = said[row].texts[-1] if row in said else None
        steps[row]["decision"] = decision | {"played": game.hand.moves[row][1], "reply": reply}
    before, after = (float(worth(ended, sides)[0]) for worth in (judge.standing, judge.paid))
    luck = float(deal_luck(judge, ended, sides)[0])
    loss = float(losses.loss[own if seat is None else movers == seat].sum())
    figures = {"loss": loss, "skill": after - before - luck, "luck": luck}
    return {"steps": steps, "side": side, "before": before, "after": after, **figures}


def _moves(game: Game) -> dict[int, str]:
    return {action: move for move, action in reversed(game.move_actions().items())}


def _decision(
    losses: Losses, row: int, moves: dict[int, str], usual: list[float], exact: bool
) -> dict[str, Any]:
    values, kind = losses.values.replicates[row], losses.kind[row]
    options = [
        {
            "move": move,
            "value": float(values[:, action].mean()),
            "interval": None if exact else interval_of(values[:, action]),
            "probability": usual[action],
            "played": bool(action == losses.moves.actions[row]),
        }
        for action, move in sorted(moves.items(), key=lambda item: -values[:, item[0]].mean())
    ]
    mistake = None if kind == NO_MISTAKE else KINDS[kind]
    return {"options": options, "loss": float(losses.loss[row]), "mistake": mistake}
