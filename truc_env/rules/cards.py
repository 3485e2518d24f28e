"""Card notation: a rank and then a suit, as in `3o` or `Kh`."""

from truc_env.errors import TrucError, quoted

SPANISH_SUITS = "oceb"
_SYMBOLS = str.maketrans("♦♠♥♣", "dshc", "\ufe0f")


def card_name(ranks: str, suits: str, card: int) -> str:
    """The name of a card. Cards are numbered by rank, and within a rank by suit."""
    rank, suit = divmod(card, len(suits))
    return ranks[rank] + suits[suit]


def rank_letter(text: str) -> str:
    """A rank as the deck spells it: in upper case, with T for a ten."""
    return "T" if text == "10" else text.upper()


def parse_card(ranks: str, suits: str, text: object) -> int:
    """The number of a card, in any letter case.

    >>> parse_card("A23", "oceb", " 2C ")
    5
    """
    if isinstance(text, str):
        name = "".join(text.translate(_SYMBOLS).split())
        rank, suit = rank_letter(name[:-1]), name[-1:].lower()
        if len(rank) == len(suit) == 1 and rank in ranks and suit in suits:
            return ranks.index(rank) * len(suits) + suits.index(suit)
    raise TrucError(
        f"{quoted(text)} is not a card of this deck. "
        f"Write a rank ({ranks}) and then a suit ({suits}), as in {ranks[-1]}{suits[0]}."
    )
