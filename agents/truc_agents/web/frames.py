"""A seat view with its words, as the page draws it. Every point that is scored has its reason."""

from collections.abc import Sequence
from typing import Any

from truc_agents.web.words import YOU, card_words, gesture_words, side_names
from truc_env.engine.moves import on_brink
from truc_env.engine.state import ruleset
from truc_env.render.manual import points
from truc_env.render.text import narrate
from truc_env.views.hand import Hand
from truc_env.views.seat import Event, seat_view


def frame(hand: Hand, seat: int | None, names: Sequence[str]) -> dict[str, Any]:
    """Everything in it is made from that seat's view."""
    story = _Story(hand, seat, names)
    view, result = story.view, story.result()
    return {name: value for name, value in view.items() if name != "rules"} | {
        "phase": "end" if result else "turn" if view["events"] else "deal",
        "lines": story.latest() + result,
        "result": result,
        "standing": story.standing(),
        "news": story.envit() or story.brink(),
        "notes": [story.notes(each) for each in range(len(names))],
        "question": story.question(),
    }


class _Story:
    def __init__(self, hand: Hand, seat: int | None, names: Sequence[str]) -> None:
        self.view, self._rules, self._turned = seat_view(hand, seat), hand.rules, hand.turned_rank
        self._names, self._sides = names, side_names(names)

    def standing(self) -> list[int]:
        """The score, with an envit that is scored at once."""
        view, envit = self.view, self.view["envit"]
        if view["outcome"]:
            return view["outcome"]["score"]
        score = list(view["score"])
        if envit and envit["winner"] is not None and self._rules.declare == "now":
            score[envit["winner"]] += envit["points"]
        return score

    def latest(self) -> list[str]:
        """What the last move or the deal brought."""
        view, events = self.view, self.view["events"]
        if not events:
            score = "{}\N{EN DASH}{}".format(*view["score"])
            return [line for line in (f"A new hand is dealt, at {score}.", self.brink()) if line]
        verb, space, rest = self._deed(events[-1]).partition(" ")
        name = self._names[events[-1]["seat"]]
        lines = [f"{name} {verb.removesuffix('s') if name == YOU else verb}{space}{rest}."]
        answered = events[-1]["envit"] and events[-1]["move"] in ("accept", "fold")
        if view["envit"] and (answered if self._rules.declare == "now" else view["outcome"]):
            said = [f"{self._names[s or 0]} {_count(n)}" for s, n in view["envit"]["said"]]
            lines += [f"Counts: {', '.join(said)}."] if said else []
        return [*lines, self.envit()] if answered and not view["outcome"] else lines

    def _deed(self, event: Event) -> str:
        if event["signal"] is not None:
            return "signals with {}: {}".format(*self._gesture(event["signal"]))
        card = event["card"] and f"the {card_words(self._rules, event['card'])}"
        return narrate({**event, "card": card})

    def _gesture(self, number: int) -> tuple[str, str]:
        return gesture_words(self._rules, self._turned, number)

    def notes(self, seat: int) -> list[str]:
        """What is known of a seat, beside its cards."""
        view = self.view
        gestures = (event["signal"] for event in view["events"] if event["seat"] == seat)
        said = view["envit"]["said"] if view["envit"] else []
        return [
            *(f"signals {self._gesture(number)[1]}" for number in gestures if number),
            *(f"envit count {n}" for n in view["counts"][seat : seat + 1] if n is not None),
            *(f"says {_count(count)}" for speaker, count in said if speaker == seat),
        ]

    def brink(self) -> str:
        rules, score = self._rules, self.view["score"]
        sides = [side for side in (0, 1) if on_brink(ruleset(rules)[0], score[side])]
        if len(sides) != 1:
            return "Both sides are on the brink of winning, so nobody raises." if sides else ""
        choice = f"may play it for {rules.stakes[1]}, or give up {rules.stakes[0]}"
        if self.view["stake"] != rules.stakes[0]:
            choice = f"chose to play it for {rules.stakes[1]}"
        return f"The hand at {score[sides[0]]}: {self._sides[sides[0]]} {choice}. Nobody raises."

    def envit(self) -> str:
        if not (envit := self.view["envit"]):
            return ""
        if envit["accepted"] is None:
            return f"Envit: a side bet of {envit['offers'][-1]} on the best count is offered."
        if envit["winner"] is None:
            return f"Envit: the best count gets {points(envit['offers'][-1])} after the hand."
        best = max((count or 0 for _, count in envit["said"]), default=0)
        why = f"for the best count ({best})" if envit["accepted"] else "as it was refused"
        when = "" if self._rules.declare == "now" or self.view["outcome"] else " after the hand"
        return f"Envit: {points(envit['points'])} to {self._sides[envit['winner']]}{when}, {why}."

    def result(self) -> list[str]:
        """Where each point of a finished hand came from."""
        view, outcome = self.view, self.view["outcome"]
        if not outcome:
            return []
        lines, winner = [self.envit()] if view["envit"] else [], outcome["winner"]
        if winner is None:
            if max(outcome["score"]) >= self._rules.target:
                return [*lines, "That ends the match, so the stake is not scored."]
            return [*lines, "Nobody scores the stake, as the tricks are level."]
        lines.append(f"{points(view['stake'])} to {self._sides[winner]}, {self._why_won(winner)}.")
        if extra := outcome["points"] - view["stake"]:
            lines.append(f"And {extra} more, as the fold came while the envit was still open.")
        return lines

    def _why_won(self, side: int) -> str:
        view = self.view
        if view["outcome"] and view["outcome"]["folded"]:
            name = self._names[view["events"][-1]["seat"]]
            return f"as {'you' if name == YOU else name} folded"
        won = [trick["taker"] & 1 for trick in view["tricks"] if trick["taker"] is not None]
        if won.count(side) == 2:
            return "for winning two tricks"
        if not won:
            return "for leading, as all three tricks were tied"
        if self._rules.split_draws:
            return "for winning more tricks"
        return "as after a tie the first trick that is won decides"

    def question(self) -> str:
        """What the seat to move has to decide."""
        view, legal = self.view, self.view["legal_moves"]
        if not legal:
            return ""
        if "fold" not in legal:
            return "Signal your best card. They may see it too."
        if view["envit"] and view["envit"]["accepted"] is None:
            offer, cost = view["envit"]["offers"][-1], view["envit"]["cost"]
            return f"Compare counts for {points(offer)}, or give up {cost}?"
        if view["offer"]:
            return f"Play this hand for {points(view['offer'])}, or give up {view['stake']}?"
        return "Your turn: play a card" + (", or raise first." if "raise" in legal else ".")


def _count(count: int | None) -> str:
    return "“good” (cannot beat it)" if count is None else str(count)
