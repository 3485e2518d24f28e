"""The numbers that every game shares, and the limits on a game's size."""

FOLD, ACCEPT, RAISE, FIRST_CARD = 0, 1, 2, 3  # actions
NONE = -1  # no card, no seat, no result
HAND = 3  # cards a seat, and so tricks a hand
MAX_PLAYERS = 6
MAX_RANKS = 24
MAX_SUITS = 8
MAX_DECK = 120
MAX_TRUMPS = 16
MAX_STAKES = 12
MAX_POINTS = 100
MAX_HANDS = 1_000_000
MAX_ENVITS = 4
MAX_PIPS = 9  # that one card adds to a count
MAX_COUNTED_DECK = 52  # with the envit each card is an action, and actions are bytes
MAX_SIGNALS = 16
