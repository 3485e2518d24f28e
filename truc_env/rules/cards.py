"""Card notation: a rank and then a suit, as in `3o` or `Kh`."""

from collections.abc import Sequence

from truc_env.errors import TrucError, quoted

SPANISH_SUITS = "oceb"
USUAL_RANKS = "A23456789TJQKSCR"
_SYMBOLS = str.maketrans("♦♠♥♣", "dshc", "\ufe0f")


def rank_letter(text: str) -> str:
    """A rank as the deck spells it: in upper case, with T for a ten."""
    return "T" if text == "10" else text.upper()


def parse_card(ranks: str, suits: str, text: object, others: Sequence[str] = ()) -> str:
    """The name of a card that is typed in any letter case. `others` have none of these ranks.

    >>> parse_card("A23", "oceb", " 2C ")
    '2c'
    """
    if isinstance(text, str):
        name = "".join(text.translate(_SYMBOLS).split())
        rank, suit = rank_letter(name[:-1]), name[-1:].lower()
        if len(rank) == len(suit) == 1 and (
            (rank in ranks and suit in suits) or rank + suit in others
        ):
            return rank + suit
    raise TrucError(
        f"{quoted(text)} is not a card of this deck. "
        f"Write a rank ({ranks}) and then a suit ({suits}), as in {ranks[-1]}{suits[0]}"
        + (f", or one of {' '.join(others)}." if others else ".")
    )


def pips(card: str) -> int:
    """What a card adds to a count in the envit, unless it is wild."""
    return "A23456789".find(card[0]) + 1
