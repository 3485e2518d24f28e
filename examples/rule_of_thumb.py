"""A policy for Catalan Truc, written by hand from the named fields of the view.

python examples/rule_of_thumb.py
truc exploit examples.rule_of_thumb:Thumb --episode hand
"""

import numpy as np

import truc_agents
from truc_env import ACCEPT, FOLD, RAISE, Rules

FIRST_CARD = 3  # the action that plays the weakest rank; the others follow
WON, HIGHER = 0, 2  # as in `tricks` and in `against_best`


class Thumb:
    rules = Rules.load("catalan")

    def probabilities(self, views):
        rows, table = np.arange(len(views)), np.zeros(views.mask.shape)
        # `hand` has ranks by their place in rules.ranks, weak to strong, and -1 for a played card.
        good_cards = (views.hand >= self.rules.ranks.index("A")).sum(axis=1)
        assets = good_cards + (views.tricks == WON).sum(axis=1)

        # Take the trick with the weakest card that does it, or else throw the weakest.
        place = (views.against_best == HIGHER).argmax(axis=1)
        table[rows, FIRST_CARD + views.hand[rows, place].clip(0)] = 1

        # Raise with two assets, and bluff with none in a tenth of the turns.
        raising = np.select([assets >= 2, assets == 0], [1, 0.1]) * views.mask[:, RAISE]
        table *= 1 - raising[:, None]
        table[:, RAISE] = raising

        # The more is at stake, the more it takes to accept.
        asked = views.asked == 1
        table[asked] = 0
        table[rows[asked], np.where(assets >= views.stake, ACCEPT, FOLD)[asked]] = 1
        return table


if __name__ == "__main__":
    found = truc_agents.exploit(Thumb(), episode="hand")
    print(f"exploitability: {found.exploitability:.3f}")
    print(*(f"- {leak.description}" for leak in found.leaks[:3]), sep="\n")
