"""Exact answers: equilibria by CFR, and best responses, on the public tree of each hand.

To follow a best response, read `response`, `backward`, `strategies` and `walk`. To follow a solve,
read `solving` and `cfr`. `tree` defines what they all work on, and `teams/` has four players.
"""
