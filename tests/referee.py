"""The rules of one hand in plain Python, on card names. It shares no code with the kernel."""


class Referee:
    def __init__(self, options, score, dealer, hands, turned=None, caught=()):
        self.rules = options
        self.players = options["players"]
        self.hands = [list(hand) for hand in hands]
        self.first_leader = self.turn = (dealer + 1) % self.players
        self.trumps = self._trumps(turned)
        self.score, self.caught, self.gestures = score, caught, []
        self.counts = [self._count(hand) for hand in hands]
        self.calls, self.envit_answerer, self.envit_accepted = [], None, False
        self.envit, self.said = [0, 0], []
        self.trick, self.results = [], []
        self.stake, self.raiser, self.answerer, self.points = 0, None, None, None
        first = options["stakes"][0]
        self.brink = [options["brink"] and s + first >= options["target"] for s in score]
        if self.brink[0] != self.brink[1]:
            self.answerer = next(s for s in self._round(self.turn) if self.brink[s % 2])

    def _round(self, first):
        return [(first + step) % self.players for step in range(self.players)]

    def _trumps(self, turned):
        ranks, trumps = self.rules["ranks"], self.rules["trumps"]
        if trumps == "turned":
            rank = (ranks + ranks)[ranks.index(turned[0]) + 1]
            return [rank + suit for suit in self.rules["suits"]]
        return [] if trumps == "none" else list(trumps)

    def strength(self, move):
        if move.startswith("down:"):
            return (0, 0)
        if move in self.trumps:
            return (2, self.trumps.index(move))
        return (1, self.rules["ranks"].index(move[0]))

    def _count(self, hand):
        wilds = self.rules["wilds"]
        worth = {
            c: wilds.get(c, 1 if c[0] == "A" else int(c[0]) if c[0] in "23456789" else 0)
            for c in hand
        }
        pairs = [(a, b) for a in hand for b in hand if a != b and (a[1] == b[1] or a in wilds)]
        return max([*worth.values(), *(20 + worth[a] + worth[b] for a, b in pairs)])

    @property
    def gesturing(self):
        return self.rules["signals"] and len(self.gestures) < self.players

    def gestures_seen_by(self, viewer):
        made = dict(zip(self._round(self.first_leader), self.gestures, strict=False))
        seen = {s: made[s] for s in made if s % 2 == viewer % 2 or s in self.caught}
        return [seen.get(seat, -1) for seat in self._round(viewer)]

    def _may_open(self, seat):
        in_time = self.stake == 0 or self.rules["late_envit"]
        return self.rules["envits"] and not self.calls and in_time and len(self.hands[seat]) == 3

    def _next_calls(self):
        ladder = ["envit"] * self.rules["envits"] + ["real-envit"] * self.rules["real_envit"]
        ladder.append("falta-envit")
        for call in self.calls:
            ladder = ladder[ladder.index(call) + 1 :]
        return set(ladder)

    def _worth(self, calls):
        target, ahead = self.rules["target"], max(self.score)
        if "falta-envit" not in calls:
            return sum(2 if call == "envit" else 3 for call in calls)
        return target if self.rules["falta"] == "malas" and ahead <= target / 2 else target - ahead

    def _declare(self):
        order = self._round(self.first_leader)

        def rank(seat):
            return self.counts[seat], -order.index(seat)

        best, silent = order[0], order[1:]
        self.said = [[best, self.counts[best]]]
        while behind := [seat for seat in silent if seat % 2 != best % 2]:
            silent.remove(behind[0])
            best = max(best, behind[0], key=rank)
            self.said.append([behind[0], self.counts[best] if best == behind[0] else None])
        self.envit[max(order, key=rank) % 2] = self._worth(self.calls)

    def _envit_ends_match(self):
        return any(
            s + e >= self.rules["target"] for s, e in zip(self.score, self.envit, strict=True)
        )

    def _answer_envit(self, move):
        if move == "fold":
            self.envit[1 - self.envit_answerer % 2] = self._worth(self.calls[:-1]) or 1
        elif self.rules["declare"] == "now":
            self._declare()
        self.envit_answerer, self.envit_accepted = None, move == "accept"
        if self.rules["declare"] == "now" and self._envit_ends_match():
            self.points = self.envit

    @property
    def seat(self):
        if self.points is not None:
            return None
        if self.gesturing:
            return self._round(self.first_leader)[len(self.gestures)]
        if self.envit_answerer is not None:
            return self.envit_answerer
        return self.turn if self.answerer is None else self.answerer

    def sees_partner(self, seat):
        alone = self.brink[seat % 2] and not self.brink[1 - seat % 2]
        return self.players > 2 and (alone or self.rules["open_partners"])

    def legal(self):
        if self.seat is None:
            return set()
        if self.gesturing:
            return {f"signal:{number}" for number in range(self.rules["signals"] + 1)}
        if self.envit_answerer is not None:
            return {"accept", "fold", *self._next_calls()}
        answering = self.answerer is not None
        moves = {"fold", *(self._next_calls() if self._may_open(self.seat) else ())}
        if answering:
            moves.add("accept")
        else:
            moves |= set(self.hands[self.turn])
            if self.rules["face_down"] and self.results:
                moves |= {f"down:{card}" for card in self.hands[self.turn]}
        has_room = self.stake + answering + 1 < len(self.rules["stakes"])
        has_right = self.raiser != self.seat % 2 and not any(self.brink)
        if has_room and has_right and (self.rules["reraise"] or not answering):
            moves.add("raise")
        return moves

    def play(self, move):
        assert move in self.legal()
        seat = self.seat
        if self.gesturing:
            self.gestures.append(int(move.removeprefix("signal:")))
        elif move.endswith("envit"):
            self.calls.append(move)
            self.envit_answerer = (seat + 1) % self.players
        elif self.envit_answerer is not None:
            self._answer_envit(move)
        elif move == "fold":
            early = self.answerer is None and any(map(self._may_open, self._round(seat)[1::2]))
            self._score(1 - seat % 2, more=early and self.rules["fold_envit"])
        elif move == "accept":
            self.stake, self.answerer = self.stake + 1, None
        elif move == "raise":
            self.stake += self.answerer is not None
            self.raiser, self.answerer = seat % 2, (seat + 1) % self.players
        else:
            self.hands[seat].remove(move.removeprefix("down:"))
            self.trick.append((seat, self.strength(move)))
            self.turn = (seat + 1) % self.players
            if len(self.trick) == self.players:
                self._take_trick()

    def _take_trick(self):
        top = max(strength for _, strength in self.trick)
        best = [seat for seat, strength in self.trick if strength == top]
        tied = len({seat % 2 for seat in best}) == 2
        self.results.append(None if tied else best[0] % 2)
        self.turn = self.trick[0][0] if tied and self.rules["tie_lead"] == "leader" else best[0]
        self.trick = []
        won = [self.results.count(side) for side in (0, 1)]
        decided = [result for result in self.results if result is not None]
        if 2 in won:
            self._score(won.index(2))
        elif self.results == [None] * 3:
            self._score(self.first_leader % 2 if self.rules["three_ties"] == "leader" else None)
        elif self.rules["split_draws"]:
            if len(self.results) == 3:
                self._score(None if won[0] == won[1] else won.index(1))
        elif decided and None in self.results:
            self._score(decided[0])

    def _score(self, side, more=0):
        if self.envit_accepted and self.rules["declare"] == "end":
            self._declare()
        self.points = list(self.envit)
        if side is not None and not self._envit_ends_match():
            self.points[side] += self.rules["stakes"][self.stake] + more
