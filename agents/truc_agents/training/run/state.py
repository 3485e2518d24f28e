"""All that training changes, into a checkpoint and back."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from truc_agents.policies.checkpoint import Checkpoint, Model
from truc_agents.storage import Damaged
from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.experience import Experience
from truc_agents.training.memory import Memory
from truc_agents.training.networks.building import load_weights, weights_of
from truc_agents.training.networks.policy import export, load_agent
from truc_env.errors import TrucError

_SOAP_STATE = ("mean", "square", "left", "right", "left_basis", "right_basis")


def _attributes(algorithm: Algorithm) -> Iterator[tuple[str, nn.Module, str, Any]]:
    """Optimisers and plain numbers, which a state_dict leaves out, by their full names."""
    for path, module in algorithm.named_modules():
        for name, value in vars(module).items():
            number = isinstance(module, Algorithm) and type(value) in (int, float, bool)
            if isinstance(value, Optimizer) or (number and name != "training"):
                yield f"{path}.{name}".lstrip("."), module, name, value


def save(algorithm: Algorithm, experience: Experience) -> Checkpoint:
    """On a CPU its tensors share the networks' memory, so write it before the next update."""
    config = experience.config
    model = Model(config.model, config.network.width, config.network.depth)
    agent = export(algorithm.policy, config.rules, replace(model, sharpen=config.ppo.sharpen))
    tensors = {f"state.{name}": array for name, array in weights_of(algorithm).items()}
    values: dict[str, Any] = {}
    for path, _, _, value in _attributes(algorithm):
        if isinstance(value, Optimizer):
            packed, value = value.state_dict(), {}
            for index, state in packed["state"].items():
                for name, item in state.items():
                    if isinstance(item, torch.Tensor):
                        tensors[f"optimiser.{path}/{index}/{name}"] = item.cpu().numpy()
                    else:
                        value[f"{index}/{name}"] = item
            value["rates"] = [float(group["lr"]) for group in packed["param_groups"]]
        values[path] = value
    tensors |= {"equity": experience.equity.counts, **agent.tensors}
    training = asdict(experience.clock) | {"settings": config.fixed(), "state": values}
    if any(isinstance(module, Memory) for module in algorithm.modules()):
        training["memories"] = True
    return replace(agent, tensors=tensors, algorithm=config.algorithm, training=training)


def restore(algorithm: Algorithm, experience: Experience, checkpoint: Checkpoint) -> None:
    if checkpoint.version == 1:
        try:
            return _restore(algorithm, experience, _from_format_1(checkpoint))
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            # Its header has no checksum, and the settings fit, so this can only be damage.
            at = checkpoint.training.get("decisions")
            cause = str(error).splitlines()[0]
            raise Damaged(f"the checkpoint at {at} decisions is damaged ({cause}).") from None
    try:
        if reason := load_agent(algorithm.policy, checkpoint):
            raise TrucError(f"cannot resume with the model {experience.config.model}: {reason}.")
        _restore(algorithm, experience, checkpoint)
    except (KeyError, RuntimeError) as error:
        raise TrucError(
            f"cannot resume: the algorithm {experience.config.algorithm} no longer has the "
            f"networks and state that were stored ({' '.join(str(error).split())[:200]})."
        ) from None


def _restore(algorithm: Algorithm, experience: Experience, checkpoint: Checkpoint) -> None:
    load_weights(algorithm, checkpoint.group("state"))
    for path, module, name, value in list(_attributes(algorithm)):
        stored = checkpoint.training["state"][path]
        if not isinstance(value, Optimizer):
            setattr(module, name, stored)
            continue
        items = {key: item for key, item in stored.items() if key != "rates"}
        for key, array in checkpoint.group("optimiser").items():
            if key.startswith(f"{path}/"):
                items[key.removeprefix(f"{path}/")] = torch.tensor(array)
        packed = value.state_dict()
        packed["state"] = {}
        for key, item in items.items():
            index, _, entry = key.partition("/")
            packed["state"].setdefault(int(index), {})[entry] = item
        for group, rate in zip(packed["param_groups"], stored["rates"], strict=True):
            group["lr"] = rate
        value.load_state_dict(packed)
    experience.equity.counts = np.array(checkpoint.tensors["equity"])
    experience.equity.refresh()
    for name in asdict(experience.clock):
        setattr(experience.clock, name, checkpoint.training[name])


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
