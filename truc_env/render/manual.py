"""A game's rules in plain words, from its options."""

from truc_env.rules import Rules
from truc_env.rules.customs import code
from truc_env.rules.kinds import kind_names, trump_count
from truc_env.rules.ladder import ladder


def manual(rules: Rules, episode: str) -> str:
    paragraphs = _goal(rules, episode), _cards(rules), _tricks(rules), _stakes(rules)
    more = _envit(rules), _gestures(rules)
    return "\n".join(" ".join(sentences) for sentences in (*paragraphs, *more) if sentences)


def points(count: int) -> str:
    return "1 point" if count == 1 else f"{count} points"


def _goal(rules: Rules, episode: str) -> list[str]:
    said = ["You are playing Truc, a card game of tricks and bluffs."]
    if rules.players == 2:
        said.append("You have one opponent, and each of you is a side.")
    elif rules.players == 6:
        said.append(
            "You and two partners are a side. Play goes round: you, the next opponent, your first "
            "partner, the far opponent, your second partner, the previous opponent."
        )
    else:
        said.append(
            "You and your partner are a side. Play goes round: you, the next opponent, "
            "your partner, the previous opponent."
        )
    if rules.open_partners and rules.players > 2:
        said.append("Partners see each other's cards.")
    if episode == "hand":
        return [*said, "One hand is played. Win as many points as you can, or lose as few."]
    hands = "1 hand" if rules.max_hands == 1 else f"{rules.max_hands} hands"
    return [
        *said,
        f"The first side to {points(rules.target)} wins. If neither has that after {hands}, the "
        "match is drawn. The deal moves on each hand.",
    ]


def _cards(rules: Rules) -> list[str]:
    said = [
        f"The deck has {len(rules.suits)} of each rank. "
        f"From weak to strong the ranks are {' '.join(rules.ranks)}."
    ]
    if rules.trumps == "none":
        said.append(
            "Suits do not matter"
            + (" in a trick." if rules.envits else ", so a card is named by its rank.")
        )
    elif rules.trumps == "turned":
        said.append(
            "After the deal a card is turned up, and the next stronger rank is trumps (after the "
            f"strongest, the weakest). From weak to strong their suits are {' '.join(rules.suits)}."
        )
    else:
        trumps = kind_names(rules)[-trump_count(rules) :]
        said.append(f"From weak to strong the trumps are {' '.join(trumps)}.")
        if others := [card for card in trumps if card[0] not in rules.ranks]:
            said.append(f"Of their ranks, only {' '.join(others)} are in the deck.")
    if rules.envits:
        beats = "" if rules.trumps == "none" else "A trump beats every other card. "
        said.append(f"{beats}A card is named by its rank and its suit: {' '.join(rules.suits)}.")
    elif rules.trumps != "none":
        said.append(
            "A trump beats every other card, and is named by its rank and suit. "
            "Other cards are named by their rank alone."
        )
    return [*said, "Each player is dealt three cards, and does not see the opponents'."]


def _tricks(rules: Rules) -> list[str]:
    after_tie = "the same player" if rules.tie_lead == "leader" else "whoever played one first"
    said = [
        "In a trick each player plays any one card. The strongest wins it, and its player leads "
        f"next. If both sides play a strongest card the trick is tied, and {after_tie} leads."
    ]
    if rules.face_down:
        said.append(
            "After the first trick you may play a card face down. The opponents do not see it, and "
            "it loses to any card that is face up."
        )
    if rules.split_draws:
        said.append("The side with more tricks wins the hand. With as many, nobody scores.")
        return said
    ties = "the side that led first" if rules.three_ties == "leader" else "nobody"
    return [
        *said,
        "Two tricks win the hand. Once any trick is tied, the first that is won decides it. "
        f"Three ties go to {ties}.",
    ]


def _stakes(rules: Rules) -> list[str]:
    first, *higher = rules.stakes
    said = [f"The winner of the hand scores the stake, which starts at {points(first)}."]
    if higher:
        answers = "accepts, folds or raises again" if rules.reraise else "accepts or folds"
        said.append(
            f"Before your card you may raise it to {', then '.join(map(str, higher))}, unless your "
            f"side raised last. The next player {answers}."
        )
    said.append("Whoever folds gives the other side the stake that was last agreed.")
    if rules.brink:
        sees = "its players see each other's cards, and " if rules.players > 2 else ""
        said.append(
            f"A side with {points(max(rules.target - first, 0))} or more is on the brink, and then "
            f"nobody raises. If only one side is, {sees}before the first card it accepts to play "
            f"for {higher[0]}, or folds."
        )
    return said


def _envit(rules: Rules) -> list[str]:
    if not rules.envits:
        return []
    said = [
        "The envit is a side bet on the best count. An ace is 1, a 2 to 9 is its number, and any "
        "other rank is 0. Two cards of one suit count 20 plus both. Your count is the best that "
        "one or two of your three cards make, played or not. Of equal counts, that of the player "
        "nearer to the leader is the better."
    ]
    said += [f"{card} is {value}, and pairs with any suit." for card, value in rules.wilds]
    closed = "" if rules.late_envit else ", and before any raise is accepted"
    first, *middle, falta = (call for call in ladder(rules) if call.limit(rules))
    more = "".join(f", one {call.name} ({call.points} points)" for call in middle)
    malas = f", or {rules.target} while no side is past halfway" if rules.falta == "malas" else ""
    when = "at once" if rules.declare == "now" else "when the hand is over"
    said += [
        f"You may open it before your first card{closed}, also in answer to a raise, which "
        "then waits.",
        f"The calls go in this order, and any may be skipped: up to {first.limit(rules)} of "
        f"{first.name} ({first.points} points each){more}, and one {falta.name}, which pays "
        f"instead what the side ahead lacks of {rules.target}{malas}.",
        "The next player accepts, makes a further call, or folds. That fold gives up only the "
        "envit, for the calls before the last, or else 1 point.",
        f"Counts are declared, and the envit is scored, {when}. It is scored before the stake.",
    ]
    if rules.fold_envit:
        said.append("To fold on your turn while an opponent could still open it costs 1 more.")
    return said


def _gestures(rules: Rules) -> list[str]:
    if not rules.signals:
        return []
    usual = [f"{n} {each.meaning}" for n, each in enumerate(code(rules)) if each.meaning]
    return [
        f"First of all each player makes a gesture, from signal:0, a still face, to "
        f"signal:{rules.signals}. Its side sees it. The other side sees it with a chance of "
        f"{rules.catch:.0%}, and the player never learns whether they did.",
        f"A gesture may be false. By custom it shows the best card: {', '.join(usual)}.",
    ]
