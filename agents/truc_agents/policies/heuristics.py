"""A club player's rules of thumb: which card to play, and how good a hand looks."""

from truc_env.engine.jit import compiled
from truc_env.engine.moves import may_hide, power, verdict
from truc_env.engine.state import TIE, Array, Ruleset, View
from truc_env.engine.unseen import count_unseen
from truc_env.rules.constants import FIRST_CARD, HAND, NONE

_LIKELY_TO_HOLD = 0.7  # the share of the unseen cards that a strong card beats


@compiled
def rank_unseen(rules: Ruleset, view: View, below: Array) -> None:
    """below[k]: the share of the unseen cards that are weaker than kind k."""
    total, weaker = max(count_unseen(rules, view, below), 1), 0.0
    for kind in range(rules.kinds):
        count = below[kind]
        below[kind] = weaker / total
        weaker += count
    below[rules.kinds] = 1.0


@compiled
def _if_trick_goes(rules: Ruleset, view: View, result: int) -> int:
    """Who has the hand if the trick in play ends so."""
    first = result if view.trick == 0 else view.tricks[0]
    second = result if view.trick == 1 else view.tricks[1]
    return verdict(rules, first, second, result if view.trick == 2 else NONE, view.leader & 1)


@compiled
def pick_card(rules: Ruleset, view: View, below: Array) -> int:
    """The place in the viewer's hand of the card to play."""
    top = HAND - 1 - view.trick
    if view.position == 0:
        if view.trick == 0:
            return 1  # the middle card draws a good one, and keeps the best
        return top if view.tricks[0] != 0 else 0
    last = view.position == rules.players - 1
    if view.winning == 0 and (last or below[max(view.best, 0)] >= _LIKELY_TO_HOLD):
        return 0  # the partner has it
    after_tie = _if_trick_goes(rules, view, TIE)
    for place in range(top + 1):
        kind = view.hand[place]
        enough = kind > view.best or (kind == view.best and after_tie == 0)
        if enough and (last or place == top or below[kind] >= _LIKELY_TO_HOLD):
            return place
    if view.hand[top] == view.best and view.winning == 1 and after_tie != 1:
        return top
    return 0


@compiled
def card_action(rules: Ruleset, view: View, place: int) -> int:
    """The action for a held card. One that cannot matter goes face down, where it may."""
    kind = view.hand[place]
    hidden = may_hide(rules, view.trick) and power(rules, kind) < view.best
    return FIRST_CARD + kind + (rules.kinds if hidden else 0)


@compiled
def _trick_odds(
    rules: Ruleset, view: View, below: Array, trick: int, mine: int, partners: tuple[int, int]
) -> tuple[float, float, float]:
    """The chances that we win, lose and tie a trick, if unseen cards fall at random."""
    if trick < view.trick:
        result = view.tricks[trick]
        return 1.0 * (result == 0), 1.0 * (result == 1), 1.0 * (result == TIE)
    ours = theirs = NONE
    ours_unseen = theirs_unseen = 0
    for seat in range(rules.players):
        if view.face_down[trick, seat]:
            continue
        kind = view.played[trick, seat]
        if kind == NONE:
            kind = mine if seat == 0 else NONE if seat & 1 else partners[seat // 4]
        if seat & 1:
            theirs, theirs_unseen = max(theirs, kind), theirs_unseen + (kind == NONE)
        else:
            ours, ours_unseen = max(ours, kind), ours_unseen + (kind == NONE)
    win = tie = ours_under = theirs_under = 0.0
    for kind in range(NONE, rules.kinds):
        ours_upto = _none_above(below[kind + 1], ours_unseen) * (ours <= kind)
        theirs_upto = _none_above(below[kind + 1], theirs_unseen) * (theirs <= kind)
        win += (ours_upto - ours_under) * theirs_under
        tie += (ours_upto - ours_under) * (theirs_upto - theirs_under)
        ours_under, theirs_under = ours_upto, theirs_upto
    return win, 1.0 - win - tie, tie


@compiled
def _none_above(share: float, cards: int) -> float:
    return (
        1.0
        if cards == 0
        else share
        if cards == 1
        else share * (share if cards == 2 else share * share)
    )


@compiled
def _planned(cards: Array, view: View, seat: int, now: int, trick: int) -> int:
    """The card meant for a trick: place `now` for the one in play, then the rest, best first."""
    laid = view.played[view.trick, seat] != NONE or view.face_down[view.trick, seat] != 0
    if trick < view.trick or (trick == view.trick and laid):
        return NONE
    if trick == view.trick:
        return cards[now]
    place = HAND - 1 - trick
    return cards[place + (not laid and place >= now)]


@compiled
def estimate(rules: Ruleset, view: View, below: Array) -> float:
    """Roughly, the chance that the viewer's side wins the cards. A draw counts as half."""
    top = HAND - 1 - view.trick
    now = pick_card(rules, view, below) if view.played[view.trick, 0] == NONE else 0
    odds0 = _odds(rules, view, below, now, top, 0)
    odds1 = _odds(rules, view, below, now, top, 1)
    odds2 = _odds(rules, view, below, now, top, 2)
    chance = 0.0
    for first in range(3):
        for second in range(3):
            reach = odds0[first] * odds1[second]
            for third in range(3 if reach else 0):
                winner = verdict(rules, first, second, third, view.leader & 1)
                chance += reach * odds2[third] * (0.5 if winner == TIE else 1.0 - winner)
    return chance


@compiled
def _odds(
    rules: Ruleset, view: View, below: Array, now: int, partner_now: int, trick: int
) -> tuple[float, float, float]:
    mine = _planned(view.hand, view, 0, now, trick)
    partners = (
        _planned(view.partner, view, 2, partner_now, trick),
        _planned(view.partner[HAND:], view, 4, partner_now, trick),
    )
    return _trick_odds(rules, view, below, trick, mine, partners)
