"""Decisions that are kept from one update to the next."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.policies.slots import output_count
from truc_agents.training.batch import Batch, Columns
from truc_agents.training.collector import Collector
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.system.machine import require_memory
from truc_env.views.observation import as_bytes, layout

_COPIES = 4  # of a memory, while a checkpoint is written
_LACKS = ("returns", "probabilities", "hidden cards", "hand")


class ReplayBuffer(nn.Module):
    """The latest decisions, or in a `reservoir` an even sample of all (Vitter, 1985).

    Of each it keeps the view, the slot that was taken and some notes, in buffers, so a checkpoint
    has them too. Every rank holds the same decisions, and draws its own share of them.
    """

    added: Tensor

    def __init__(
        self,
        collector: Collector,
        capacity: int,
        reservoir: bool,
        notes: Mapping[str, tuple[int, ...]],
    ) -> None:
        super().__init__()
        self._collector, self._capacity, self._reservoir = collector, capacity, reservoir
        self._notes, rules = tuple(notes), collector.config.rules
        self._observed = np.unique(layout(rules).bounds[0])
        self._blank = np.zeros(collector.encoder.row_size, np.int8)
        self._blank[: layout(rules).blank.itemsize] = as_bytes(layout(rules).blank)
        shapes = {"seen": (len(self._observed),), "slots": (output_count(rules),), "taken": ()}
        each = sum(map(np.prod, shapes.values())) + 4 * sum(map(np.prod, notes.values()))
        require_memory(_COPIES * capacity * float(each), "this run needs", "Lower memory")
        self.register_buffer("added", torch.zeros((), dtype=torch.int64))
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros((capacity, *shape), dtype=torch.int8))
        for name, shape in notes.items():
            self.register_buffer(f"note_{name}", torch.zeros((capacity, *shape)))

    def __len__(self) -> int:
        return min(int(self.added), self._capacity)

    def add(self, batch: Batch, **notes: Tensor) -> None:
        if set(notes) != set(self._notes):
            raise TrucError(f"this memory takes the notes {self._notes}, not {tuple(notes)}.")
        rows, slots, _, taken, *_ = batch._columns
        ours = {"seen": rows[:, self._observed], "slots": slots, "taken": taken}
        ours |= {f"note_{name}": note.detach().cpu().numpy() for name, note in notes.items()}
        for columns in self._collector.ranks.gather(ours):
            self._keep(columns)

    def _keep(self, columns: Mapping[str, Array]) -> None:
        places = int(self.added) + np.arange(len(columns["taken"]))
        self.added += len(places)
        if self._reservoir:
            drawn = self._collector.rng.integers(places + 1)
            places = np.where(places < self._capacity, places, drawn)
        else:
            places %= self._capacity
        # Of several for one place the last stays, and torch would write them in any order.
        places, from_end = np.unique(places[::-1], return_index=True)
        kept = -1 - from_end[places < self._capacity]
        at = torch.from_numpy(places[: len(kept)])
        for name, column in columns.items():
            buffer = self.get_buffer(name)
            buffer[at] = torch.from_numpy(column[kept]).to(buffer)

    def draw(self, count: int) -> Tensor:
        """This rank's share of so many places at random. An empty memory has none."""
        ranks = self._collector.ranks
        places = self._collector.rng.integers(max(len(self), 1), size=count if len(self) else 0)
        return torch.from_numpy(places[ranks.rank :: ranks.size]).to(self.added.device)

    def __getitem__(self, places: Tensor) -> Batch:
        """The decisions in some places. Unless it is a reservoir, they stand as they were added."""
        at = places % self._capacity

        def column(name: str) -> Tensor:
            return self.get_buffer(name).index_select(0, at)

        rows = np.tile(self._blank, (len(at), 1))
        rows[:, self._observed] = column("seen").cpu().numpy()
        columns = Columns.of(rows, column("slots").cpu().numpy())
        columns.taken[:] = column("taken").cpu().numpy()
        notes = {name: column(f"note_{name}") for name in self._notes}
        return Batch(columns, self._collector.encoder, self._collector.runner, notes, _LACKS)

    def sample(self, count: int) -> Batch:
        return self[self.draw(count)]
