"""The first command after installing compiles on two cores.

Numba compiles one function at a time in a process, when it is first called. So a helper process
calls those that the command will come to last, and the command then finds them in the cache.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from truc_agents.kernels.network import Inputs, SparseNetwork, sum_gradients
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.policies.strength import card_strengths, open_results
from truc_agents.work.processes import Parent, helpers
from truc_env.engine import arrays
from truc_env.engine.jit import awaits_compiling
from truc_env.engine.state import TABLE, VIEW
from truc_env.machine import core_count
from truc_env.rules import Rules
from truc_env.tables.tables import Tables
from truc_env.views import Views
from truc_env.views.observation import as_bytes, layout


@contextmanager
def compiling_ahead(trains: bool) -> Iterator[None]:
    helps = core_count() > 1 and awaits_compiling(sum_gradients if trains else arrays.play)
    with helpers(__name__, [{}] * helps) as started:
        for helper in started:
            helper.send(trains)
        yield


def call_kernels(trains: bool) -> None:
    """In an order that has few of them compiled in both processes at once."""
    rules, none = Rules(), np.zeros(0, np.int64)
    if trains:
        open_results(rules, np.empty(0, TABLE), none)
    SCRIPTED["honest"].probabilities(Views(rules, np.empty(0, VIEW)))
    tables = Tables(rules, np.zeros(1, np.uint64))
    if trains:
        card_strengths(views := tables.views(tables.all), 1)
    tables.go_on(none, tables.play(none, none)[0])
    if trains:
        bounds = layout(rules).bounds
        shapes = (1, bounds.shape[1]), (1,), (1, 1), (1,)
        network = SparseNetwork(Inputs.of(bounds), [np.zeros(shape) for shape in shapes])
        network.backward(as_bytes(views.records), np.ones((1, 1), np.float32))


if __name__ == "__main__":
    call_kernels(Parent().receive())
