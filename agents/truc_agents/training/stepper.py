"""Several optimisers' steps, taken side by side."""

from collections.abc import Sequence

import torch
from torch.nn.utils import parameters_to_vector
from torch.optim import Optimizer

from truc_agents.training.run.piped import PipedRanks
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.workers import Workers


class Stepper:
    """Among ranks that share memory each optimiser has one owner, which alone keeps its state.

    Under `torchrun` every rank repeats the steps, so that no weights pass between machines.
    """

    def __init__(self, ranks: Ranks, workers: Workers) -> None:
        self._ranks, self._workers = ranks, workers
        self._owners: dict[Optimizer, int] = {}

    @torch.no_grad()
    def step(self, optimisers: Sequence[Optimizer]) -> None:
        ranks, owners = self._ranks, self._owners
        if not isinstance(ranks, PipedRanks):
            self._workers.map(lambda optimiser: optimiser.step(), optimisers)
            return
        parameters = []
        for optimiser in optimisers:
            own = [parameter for group in optimiser.param_groups for parameter in group["params"]]
            parameters += own
            if owners.setdefault(optimiser, len(owners) % ranks.size) == ranks.rank:
                optimiser.step()
            else:
                for parameter in own:
                    parameter.zero_()
        stepped = ranks.sum(parameters_to_vector(parameters)).split([p.numel() for p in parameters])
        for parameter, weights in zip(parameters, stepped, strict=True):
            parameter.copy_(weights.view_as(parameter))

    def collect(self) -> None:
        """Give every rank the owners' states, as a checkpoint needs. All ranks must call it."""
        for optimiser, owner in self._owners.items():
            state = optimiser.state_dict() if owner == self._ranks.rank else {}
            optimiser.load_state_dict(self._ranks.gather(state)[owner])
