"""Which of the moves in a reply is its answer.

To ask again costs a request, and to play the wrong move falsifies a result. So where there is
doubt, a reply is unreadable.
"""

import re
from collections.abc import Callable

from truc_env.errors import TrucError
from truc_env.rules.constants import NONE

_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_THINKING = re.compile(
    rf"(?P<open><{_TAG}>|\[think\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|?>(?:analysis|thought))"
    rf"|</{_TAG}>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<channel\|>"
    r"|<\|channel\|>final(?:<\|message\|>)?",
    re.IGNORECASE,
)
_BOXED = re.compile(r"\\boxed\{(?:\\text\w*\{)?\[?([^{}\[\]]*)\]?\}+|<answer>\s*\[?([^<\[\]]*)\]?")
_DECORATION = re.compile(r"[*`\"$]|</answer>|<\|\w+\|>")
_BRACKETED = re.compile(r"\[{1,2}([^\[\]]{1,60})\]{1,2}")
_CONTEXT = 80  # characters on each side of a move

# What stands just before a move, in lower case.
_DOING = (
    r"(?:[ :]+(?:to|be|going|want|need|just|now|play|playing|choose|pick|select|lead|go|call|say|"
    r"respond|answer|with|for|a|an|the|my|card))*[ :]*$"
)
_REJECTS = re.compile(
    rf"(?:n['\u2019]t|\b(?:not|cannot|never|no|than|instead of|avoid|without|could|might|whether|"
    rf"(?:if|unless|should) (?:i|we|they|he|she|you))){_DOING}"
)
_LABELS = re.compile(
    r"\b(?:answer|action|decision|choice|reply|move)(?: is ?:?| will be ?:?| ?:)\s*$"
)
_DECLARES = re.compile(
    r"(?:^|[.!?,;:\n]|\b(?:so|but|and|therefore|thus|instead))\s*"
    rf"(?:i|i['\u2019](?:ll|m)|i (?:will|shall|am)){_DOING}"
)
_CONCLUDES = re.compile(r"(?:[.!?:\n]|\b(?:so|therefore|thus|instead),?)\s*$")
# And just after it.
_DOUBTS = re.compile(r" *(?:\?|would\b|is not\b|isn|is (?:bad|wrong|too|silly|a mistake)\b)")


class Unreadable(TrucError):
    """A reply that names no legal move as its answer."""


def without_thinking(reply: str) -> str:
    """A block may lack its end, if it was cut off, or its start, if that was in the prompt."""
    kept, start, thinking = "", 0, False
    for tag in _THINKING.finditer(reply):
        if not thinking:
            kept = f"{kept}{reply[start : tag.start()]}\n" if tag["open"] else ""
        start, thinking = tag.end(), bool(tag["open"])
    return kept if thinking else kept + reply[start:]


def answer_in(reply: str, action_of: Callable[[str], int], cut_off: bool = False) -> str:
    """The words of the move that a reply chooses. `action_of` gives NONE for words that are none.

    A reply that was `cut_off` may have been thinking aloud, unless it began with its move.
    """
    text = _BOXED.sub(r" answer: [\1\2]", without_thinking(reply))
    text = _DECORATION.sub("", text).strip().lower()
    body, _, last_line = text.rpartition("\n")
    if "[" not in last_line and action_of(last_line) != NONE and not cut_off:
        text = f"{body}\n[{last_line}]"
    found = [each for each in _BRACKETED.finditer(text) if not _is_rejected(each)]
    if cut_off and not (len(found) == 1 and found[0].start() == 0):
        raise Unreadable("Your reply was cut off before its end, so be brief.")
    marked = [each for each in found if _LABELS.search(_before(each))]
    marked += [each for each in found[-1:] if _stands_last(each)]
    if not marked:
        marked = [each for each in found if _DECLARES.search(_before(each))]
    elif "final" in _before(marked[-1])[-20:]:
        marked = marked[-1:]
    # Unmarked brackets may hold anything, but the last may be a move in words that are not known.
    named = marked or [each for each in found if each is found[-1] or action_of(each[1]) != NONE]
    actions = {action_of(each[1]) for each in named}
    if actions <= {NONE}:
        raise Unreadable("Your reply named no move.")
    if len(actions) > 1:
        raise Unreadable("Your reply did not say which move is its answer.")
    return named[0][1].strip()


def _before(move: re.Match[str]) -> str:
    return move.string[max(move.start() - _CONTEXT, 0) : move.start()]


def _is_rejected(move: re.Match[str]) -> bool:
    return bool(_REJECTS.search(_before(move)) or _DOUBTS.match(move.string, move.end()))


def _stands_last(move: re.Match[str]) -> bool:
    """As a sentence of its own, which is what a prompt asks for, and not as the end of a list."""
    between = _before(move).rpartition("]")[2]
    ends = not move.string[move.end() :].strip(".! ")
    return ends and any(map(str.isalpha, between)) and bool(_CONCLUDES.search(between))
