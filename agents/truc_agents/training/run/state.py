"""All that training changes, into a checkpoint and back."""

import logging
from dataclasses import asdict, replace

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from truc_agents.policies.checkpoint import Checkpoint, Model
from truc_agents.policies.networks.building import load_weights, seeded, weights_of
from truc_agents.policies.networks.policy import export, load_agent
from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.collector import Collector
from truc_agents.training.replay_buffer import ReplayBuffer
from truc_agents.training.run.attributes import Attributes
from truc_agents.work.folders import Damaged
from truc_env.errors import TrucError, seed_sequence

_SOAP_STATE = ("mean", "square", "left", "right", "left_basis", "right_basis")
_KEEP = "Keep state in numbers, lists, dicts, arrays, tensors, networks or trainer.memory()."

log = logging.getLogger(__name__)


class State:
    """Make it while the algorithm is new."""

    def __init__(self, algorithm: Algorithm, collector: Collector) -> None:
        self._algorithm, self._collector, self._config = algorithm, collector, collector.config
        hooks = (collector.shaping, algorithm.trainer._extra_loss)
        own = {h.what: getattr(h.function, "__self__", h.function) for h in hooks if h is not None}
        self._attributes, self._lost = Attributes(algorithm, own), list[str]()

    def save(self) -> Checkpoint:
        """On a CPU its tensors share the networks' memory, so write it before the next update."""
        algorithm, config, network = self._algorithm, self._config, self._config.network
        model = Model(config.model, network.width, network.depth, sharpen=config.ppo.sharpen)
        agent = export(algorithm.policy, config.rules, model, self._new_network)
        tensors, lost = self._attributes.pack()
        if lost and not self._lost:
            log.warning("this run will not resume, as %s cannot be stored. %s", lost[0], _KEEP)
        self._lost = lost
        tensors |= {f"state.{name}": array for name, array in weights_of(algorithm).items()}
        tensors |= {"equity": self._collector.equity.counts, **agent.tensors}
        training = asdict(self._collector.clock) | {"settings": config.fixed(), "lost": lost}
        if any(isinstance(module, ReplayBuffer) for module in algorithm.modules()):
            training["memories"] = True
        agent = replace(agent, algorithm=config.algorithm, episode=config.episode)
        return replace(agent, tensors=tensors, training=training)

    def resume(self, checkpoint: Checkpoint) -> None:
        """`restore`, unless the run would not go on as if it had never stopped."""
        config = self._config
        if checkpoint.version == 1:
            try:
                return self.restore(_from_format_1(checkpoint))
            except (KeyError, RuntimeError, TypeError, ValueError) as error:
                # Its header has no checksum, and the settings fit, so this can only be damage.
                at = checkpoint.training.get("decisions")
                cause = str(error).splitlines()[0]
                raise Damaged(f"the checkpoint at {at} decisions is damaged ({cause}).") from None
        if lost := checkpoint.training.get("lost"):
            raise TrucError(
                f"cannot resume, as {', '.join(lost)} could not be stored. {_KEEP} "
                "--start-from begins a new run with this one's agent."
            )
        if reason := load_agent(self._new_network(), checkpoint):
            raise TrucError(f"cannot resume with the model {config.model}: {reason}.")
        try:
            self.restore(checkpoint)
        except (KeyError, RuntimeError) as error:
            raise TrucError(
                f"cannot resume: the algorithm {config.algorithm} no longer has the "
                f"networks and state that were stored ({' '.join(str(error).split())[:200]})."
            ) from None

    def restore(self, checkpoint: Checkpoint) -> None:
        algorithm, collector = self._algorithm, self._collector
        if checkpoint.version > 2:
            with seeded(seed_sequence(0)):  # for the networks that it makes
                self._attributes.unpack(checkpoint.tensors)
        else:
            _restore_format_2(algorithm, checkpoint)
        load_weights(algorithm, checkpoint.group("state"))
        collector.equity.counts = np.array(checkpoint.tensors["equity"])
        collector.equity.refresh()
        for name in asdict(collector.clock):
            setattr(collector.clock, name, checkpoint.training[name])

    def _new_network(self) -> nn.Module:
        """As a reader of the checkpoint makes it, but by another seed than the run's first."""
        with seeded(seed_sequence(self._config.seed, 0)):
            return self._algorithm.trainer._build_network()


def _restore_format_2(algorithm: Algorithm, checkpoint: Checkpoint) -> None:
    """Beside the weights, it has only optimisers and plain numbers, by their full names."""
    for owner, module in algorithm.named_modules():
        for name, value in list(vars(module).items()):
            path, stored = f"{owner}.{name}".lstrip("."), checkpoint.training["state"]
            number = type(value) in (int, float, bool) and name != "training"
            if number and isinstance(module, Algorithm):
                setattr(module, name, stored[path])
            elif isinstance(value, Optimizer):
                _restore_optimiser(value, path, checkpoint)


def _restore_optimiser(optimiser: Optimizer, path: str, checkpoint: Checkpoint) -> None:
    items, packed = dict(checkpoint.training["state"][path]), optimiser.state_dict()
    for group, rate in zip(packed["param_groups"], items.pop("rates"), strict=True):
        group["lr"] = rate
    for key, array in checkpoint.group("optimiser").items():
        if key.startswith(f"{path}/"):
            items[key.removeprefix(f"{path}/")] = torch.tensor(array)
    packed["state"] = {}
    for key, item in items.items():
        index, _, entry = key.partition("/")
        packed["state"].setdefault(int(index), {})[entry] = item
    optimiser.load_state_dict(packed)


def _from_format_1(old: Checkpoint) -> Checkpoint:
    """Format 1 has only PPO, the MLP and SOAP, and names their tensors in its own way."""
    average = old.group("average")
    networks = {name: old.group(name) for name in ("actor", "critic", "league")}
    # One that has no reference was pulled toward its average.
    networks |= {"policy": average, "reference": old.group("reference") or average}
    tensors = {f"state.{n}.{key}": t for n, each in networks.items() for key, t in each.items()}
    values = {name: old.training[name] for name in ("gradient_steps", "snapshots")}
    for network in ("actor", "critic"):
        path, state = f"{network}_optimiser", {"rates": [0.0]}
        for layer in range(old.model.depth + 1):
            state[f"{2 * layer}/step"] = values["gradient_steps"]
            for name in _SOAP_STATE:
                stored = old.tensors[f"optimiser.{network}.{layer}.{name}"]
                tensors[f"optimiser.{path}/{2 * layer}/{name}"] = stored
        values[path] = state
    tensors["equity"] = old.tensors["equity"]
    return replace(old, tensors=tensors, training={**old.training, "state": values})
