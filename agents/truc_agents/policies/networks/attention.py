"""A model of card embeddings, with attention over the cards and the moves of the hand."""

import math

import torch
from torch import Tensor, nn

from truc_agents.policies.networks.mlp import ignore_score, linear
from truc_env.rules import Rules
from truc_env.views.observation import layout

_HEADS = 4
_CARD_FIELDS = ("hand", "partner", "played")


class Attention(nn.Module):
    """Each card, held or played, and each raise is a token: what it is, plus where it stands.

    A summary of the observation then queries the tokens `depth` times, as the latent array of a
    Perceiver does (Jaegle et al., arXiv 2103.03206).
    """

    def __init__(self, inputs: int, outputs: int, rules: Rules, width: int, depth: int) -> None:
        super().__init__()
        self._columns, fields = layout(rules).columns, layout(rules).fields
        self._cards = [name for name in _CARD_FIELDS if fields[name].size]
        self._kinds, self._raises = fields["hand"].width, len(rules.stakes) - 1
        cards = sum(math.prod(fields[name].shape) for name in self._cards)
        size = _HEADS * math.ceil(width / 4 / _HEADS)  # of a token
        self.summary = linear(inputs, width)
        self.card_embedding = linear(self._kinds, size)
        self.raise_embedding = linear(fields["raise_trick"].width + rules.players, size)
        self.position_embedding = nn.Parameter(torch.randn(cards + self._raises, size))
        self.blocks = nn.ModuleList(_Block(width, size) for _ in range(depth))
        self.head = nn.Sequential(nn.LayerNorm(width), linear(width, outputs, gain=0.01))
        ignore_score(self.summary.weight, rules)

    def forward(self, observations: Tensor) -> Tensor:
        def field(name: str, *shape: int) -> Tensor:
            return observations[:, self._columns[name]].unflatten(1, shape)

        cards = torch.cat([field(name, -1, self._kinds) for name in self._cards], dim=1)
        tokens, present = self.card_embedding(cards), cards.any(dim=2)
        if self._raises:
            parts = [field(name, self._raises, -1) for name in ("raise_trick", "raise_seat")]
            raises = torch.cat(parts, dim=2)
            tokens = torch.cat([tokens, self.raise_embedding(raises)], dim=1)
            present = torch.cat([present, raises.any(dim=2)], dim=1)
        tokens = (tokens + self.position_embedding).relu()
        state = self.summary(observations)
        for block in self.blocks:
            state = block(state, tokens, present)
        return self.head(state)


class _Block(nn.Module):
    """Multi-head attention of one query over the tokens, and then a feed-forward layer.

    The tokens are their own keys and values. With a single query, the usual projections of both
    fold into `query` and `merge`.
    """

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), linear(width, _HEADS * size))
        self.merge = linear(_HEADS * size, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), linear(width, width), nn.ReLU(), linear(width, width, gain=0.5)
        )

    def forward(self, state: Tensor, tokens: Tensor, present: Tensor) -> Tensor:
        queries = self.query(state).unflatten(1, (_HEADS, -1))
        scores = queries @ tokens.mT / math.sqrt(tokens.shape[2])
        weights = scores.masked_fill(~present[:, None], -1e9).softmax(dim=2)
        state = state + self.merge((weights @ tokens).flatten(1))
        return state + self.feed_forward(state)
