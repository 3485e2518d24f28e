"""Whether a run fits in memory, before it starts."""

import itertools

from truc_agents.policies.slots import output_count
from truc_agents.training.encoder import Encoder
from truc_agents.training.run.settings import Config
from truc_env.rules.constants import HAND
from truc_env.system.machine import require_memory

_LIBRARIES = 0.6e9  # bytes
_SAVING = 3  # copies of all the state, while a checkpoint is written


def needed_bytes(config: Config, workers: int) -> float:
    """Roughly, the peak. A user's network is taken to be as large as the MLP."""
    rules, network, ppo = config.rules, config.network, config.ppo
    encoder, outputs = Encoder(rules), output_count(rules)
    actors = 3 + (16 if ppo.league else 0)
    state = gradients = units = 0.0
    for inputs, width, copies in (
        (encoder.actor_bounds.shape[1], network.width, actors),
        (encoder.critic_bounds.shape[1], network.critic_width, 1),
        *[(encoder.side_bounds.shape[1], network.critic_width, 2)] * ppo.spars_with_pair,
    ):
        sizes = [inputs, *[width] * network.depth, outputs]
        units += sum(sizes)
        for columns, rows in itertools.pairwise(sizes):
            eigenbases = 2 * (rows**2 + columns**2) if config.optimiser == "soap" else 0
            state += copies * rows * columns + 2 * rows * columns + eigenbases
            gradients += rows * columns
    decisions = ppo.hands * HAND * rules.players
    batch = 3 * decisions * (encoder.row_size + 5 * outputs + 24)
    dense = config.device.strip().lower() == "cpu" and not (config.sparse and config.model == "mlp")
    minibatch = 4 * decisions / ppo.minibatches * (30 * outputs + (2 * units if dense else 0))
    return _LIBRARIES + 4 * (_SAVING * state + (2 + 3 * workers) * gradients) + batch + minibatch


def check_fits(config: Config, workers: int) -> None:
    way_out = "Lower width, critic_width, depth or hands"
    require_memory(needed_bytes(config, workers), "this run needs", way_out)
