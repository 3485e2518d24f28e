"""The rules of one hand in plain Python, on card names. It shares no code with the kernel."""


class Referee:
    def __init__(self, options, score, dealer, hands, turned=None):
        self.rules = options
        self.players = options["players"]
        self.hands = [list(hand) for hand in hands]
        self.first_leader = self.turn = (dealer + 1) % self.players
        self.trumps = self._trumps(turned)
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

    @property
    def seat(self):
        if self.points is not None:
            return None
        return self.turn if self.answerer is None else self.answerer

    def sees_partner(self, seat):
        alone = self.brink[seat % 2] and not self.brink[1 - seat % 2]
        return self.players == 4 and (alone or self.rules["open_partners"])

    def legal(self):
        answering = self.answerer is not None
        moves = {"fold"}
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
        if move == "fold":
            self._score(1 - seat % 2)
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

    def _score(self, side):
        self.points = [self.rules["stakes"][self.stake] if side == each else 0 for each in (0, 1)]
