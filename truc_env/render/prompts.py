"""A seat view as a prompt for a language model, and the move that a reply names.

Cards are named by their kind, so a prompt tells just what the seat's observation does.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

from truc_env.errors import TrucError, quoted
from truc_env.render.manual import manual, points
from truc_env.render.reading import Unreadable, answer_in
from truc_env.render.text import narrate
from truc_env.rules import Rules
from truc_env.rules.actions import CALLS, DOWN, action_count, parse_call, parse_move, side_moves
from truc_env.rules.cards import rank_letter
from truc_env.rules.constants import FIRST_CARD, FOLD, NONE
from truc_env.rules.kinds import card_kinds, kind_count, kind_names
from truc_env.rules.ladder import ENVITS
from truc_env.views.seat import Event, SeatView

TRIES = 2  # as in TextArena, where one invalid move is allowed for
_INSTRUCTION = (
    "Give your reason in one sentence, and end with one of your moves in square brackets. "
    "If you twice name no legal move, you fold when you are asked to answer, and otherwise play "
    "your weakest card."
)
_OTHERS = {
    2: ("Your opponent",),
    4: ("The next opponent", "Your partner", "The previous opponent"),
    6: (
        "The next opponent",
        "Your first partner",
        "The far opponent",
        "Your second partner",
        "The previous opponent",
    ),
}
_FILLER = {
    "i",
    "my",
    "move",
    "action",
    "answer",
    "final",
    "is",
    "play",
    "card",
    "the",
    "face",
    "up",
}
_RANK_WORDS = {"ace": "A", "jack": "J", "queen": "Q", "king": "K"} | {
    word: str(number)
    for number, word in enumerate(["two", "three", "four", "five", "six", "seven"], 2)
}


@dataclass(frozen=True)
class Prompt:
    """`preamble` is the same for a whole game. `moves` has the action of each legal one, in the
    order in which they are offered."""

    preamble: str
    position: str
    moves: dict[str, int]
    rules: Rules
    turned: int

    @property
    def text(self) -> str:
        return f"{self.preamble}\n\n{self.position}"

    @property
    def default(self) -> int:
        quiet = (a for name, a in self.moves.items() if name not in (*CALLS, *ENVITS))
        return min(quiet, default=FOLD)

    def again(self, fault: Unreadable) -> str:
        return f"{self.text}\n{fault} Reply again, with one of: {_listed(self.moves)}"

    def read(self, reply: str, cut_off: bool = False) -> int:
        """The action that a reply chooses."""
        reply = reply.replace(_listed(self.moves), "")  # to repeat the list is to choose nothing
        answer = answer_in(reply, self._action, cut_off)
        if (action := self._action(answer)) not in self.moves.values():
            raise Unreadable(f"{quoted(answer)} is not a legal move now.")
        return action

    def _action(self, text: str) -> int:
        words = re.findall(r"[\w♦♠♥♣]+", text[:200].lower().replace("re-raise", "raise"))
        words = [word for word in words if word not in _FILLER]
        for length in range(min(len(words), 2), 0, -1):
            with suppress(TrucError):
                if (call := parse_call(self.rules, " ".join(words[:length]))) is not None:
                    rest = words[length:]
                    return (
                        call
                        if all(w in ("to", "for", "points") or w.isdigit() for w in rest)
                        else NONE
                    )
        suits_matter = self.rules.envits or self.rules.trumps != "none"
        if len(words) == 3 and words[1] in ("of", "de") and not suits_matter:
            words = words[:1]
        card = "".join(_RANK_WORDS.get(word, word) for word in words if word != "down")
        kinds = kind_names(self.rules, self.turned)
        down = action_count(self.rules) if "down" in words else 0  # where there is no such move
        down = kind_count(self.rules) if down and self.rules.face_down else down
        if rank_letter(card) in kinds:
            return FIRST_CARD + kinds.index(rank_letter(card)) + down
        try:
            action, number = parse_move(self.rules, self.turned, card)
        except TrucError:
            return NONE
        return NONE if number == NONE else action + down


def prompt(view: SeatView, rules: Rules, episode: str) -> Prompt:
    """For the seat to move."""
    turned, moves = _turned(view, rules), {}
    for move in view["legal_moves"]:
        name = move
        if move not in CALLS and move not in side_moves(rules):
            card = _kind(view, rules, move.removeprefix(DOWN))
            name = f"down {card}" if move.startswith(DOWN) else card
        moves[name] = parse_move(rules, turned, move)[0]
    position = [*story(view, rules), *_question(view, rules), f"Your moves: {_listed(moves)}"]
    preamble = f"{manual(rules, episode)}\n{_INSTRUCTION}"
    preamble += " In place of a gesture you keep a still face." if rules.signals else ""
    return Prompt(preamble, "\n".join(position), moves, rules, turned)


def story(view: SeatView, rules: Rules) -> list[str]:
    """What every seat has seen of the hand, and the viewer's own face-down cards."""
    seat = view["seat"]
    assert seat is not None
    ours, theirs = view["score"][seat & 1], view["score"][~seat & 1]
    lines = [f"Your side has {points(ours)}, and the other side {theirs}."]
    if view["turned"]:
        trumps = " ".join(view["trumps"])
        lines.append(f"The turned card is {view['turned'][0]}. The trumps are {trumps}.")
    leader = _who(view, view["dealer"] + 1)
    lines.append(f"{leader} {'lead' if leader == 'You' else 'leads'} the first trick.")
    tricks, laid = iter(view["tricks"]), 0
    for event in view["events"]:
        lines.append(_told(view, rules, event))
        if event["envit"] and event["raised_to"] is None and rules.declare == "now":
            lines += _settled(view)
        laid += event["move"] == "card"
        if event["move"] == "card" and laid % rules.players == 0:
            taker = next(tricks)["taker"]
            lines.append("The trick is tied." if taker is None else _wins(view, taker, "the trick"))
    if (end := view["outcome"]) is not None:
        lines += _settled(view) if rules.declare == "end" else []
        winner, won = end["winner"], points(end["points"])
        nobody = "Nobody scores the stake." if view["envit"] else "Nobody scores."
        lines.append(nobody if winner is None else _wins(view, winner, won))
    return lines


def _settled(view: SeatView) -> list[str]:
    envit = view["envit"]
    if envit is None or envit["winner"] is None:
        return []
    said = [f"{_who(view, seat or 0)}: {'good' if n is None else n}." for seat, n in envit["said"]]
    return [*said, _wins(view, envit["winner"], f"the envit, for {points(envit['points'])}")]


def _question(view: SeatView, rules: Rules) -> list[str]:
    """The private cards come last, so that prompts at one position begin alike."""
    seat = view["seat"]
    assert seat is not None
    lines = [f"The stake is {view['stake']}."]
    if view["offer"] is not None:
        lines[0] += f" You are asked to play for {view['offer']}."
    if view["envit"] and view["envit"]["accepted"] is None:
        lines[0] += f" You are asked about the envit, and a fold gives {view['envit']['cost']}."
    for step in (*range(2, rules.players, 2), 0):
        holder = (seat + step) % rules.players
        if seen := [_kind(view, rules, card) for card in view["hands"][holder] if card]:
            lines.append(f"{_who(view, holder)} hold{'s' if step else ''} {' '.join(seen)}.")
    if rules.envits:
        lines.append(f"Your count is {view['counts'][seat]}.")
    return lines


def _told(view: SeatView, rules: Rules, event: Event) -> str:
    card = event["card"] and _kind(view, rules, event["card"])
    verb, space, rest = narrate({**event, "card": card}).partition(" ")
    verb = verb.removesuffix("s") if event["seat"] == view["seat"] else verb
    return f"{_who(view, event['seat'])} {verb}{space}{rest}."


def _who(view: SeatView, seat: int) -> str:
    players = len(view["hands"])
    return ("You", *_OTHERS[players])[(seat - (view["seat"] or 0)) % players]


def _wins(view: SeatView, seat: int, what: str) -> str:
    return f"{'The other' if (seat ^ (view['seat'] or 0)) & 1 else 'Your'} side wins {what}."


def _turned(view: SeatView, rules: Rules) -> int:
    return NONE if view["turned"] is None else rules.ranks.index(view["turned"][0])


def _kind(view: SeatView, rules: Rules, card: str) -> str:
    turned = _turned(view, rules)
    return kind_names(rules, turned)[card_kinds(rules, turned)[rules.card(card)]]


def _listed(moves: dict[str, int]) -> str:
    return " ".join(f"[{move}]" for move in moves)
