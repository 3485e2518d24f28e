"""From settings, and the user's own code, to an algorithm that is ready to update."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.importing import import_code, names_code, users_code
from truc_agents.policies.networks.building import build, model_class, seeded, takes
from truc_agents.policies.networks.policy import frozen, load_agent
from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.algorithms.deep_cfr import DeepCfr
from truc_agents.training.algorithms.nfsp import Nfsp
from truc_agents.training.algorithms.ppo import Ppo
from truc_agents.training.algorithms.psro import Psro
from truc_agents.training.algorithms.rnad import Rnad
from truc_agents.training.collector import Collector
from truc_agents.training.hooks import ExtraLoss, Shaping
from truc_agents.training.run.exploitability import logs_exactly
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import defaults
from truc_agents.training.run.settings import ALGORITHMS, OPTIONAL, Config
from truc_agents.training.trainer import Trainer
from truc_agents.work.fingerprints import probe_views
from truc_env.agents.policy import ask_exactly
from truc_env.errors import TrucError, seed_sequence

_BUILT_IN = dict(zip(ALGORITHMS, (Ppo, Nfsp, DeepCfr, Psro, Rnad), strict=True))
_PROBES = 64


def assemble(
    config: Config, code: Mapping[str, Any], start: Checkpoint | None, ranks: Ranks
) -> tuple[Algorithm, Collector]:
    """`code` has the classes and functions that were passed as objects, by their settings."""
    given = config.flat() | dict(code)
    model, kind = model_class(given["model"]), _algorithm_class(given["algorithm"])
    _refuse_unused(config, given, model, kind)
    shaping = None if given["shaping"] is None else Shaping(given["shaping"])
    extra_loss = None if given["extra_loss"] is None else ExtraLoss(given["extra_loss"])

    def network() -> nn.Module:
        built = build(model, config.rules, config.network.width, config.network.depth)
        if start is not None and (reason := load_agent(built, start)):
            raise TrucError(f"cannot start {config.model} from {config.start_from}: {reason}.")
        return built

    if "model" in config.users_code():  # such a network would see other tables, and not load again
        with seeded(seed_sequence(config.seed)):
            ask_exactly(frozen(network(), config.rules), probe_views(config.rules, _PROBES))
    spars = config.ppo.sparring > 0 and "sparring" in kind.reads()
    collector = Collector(config, ranks, shaping, spars)
    device = collector.runner.device
    with seeded(seed_sequence(config.seed), device), users_code(f"cannot make {config.algorithm}"):
        algorithm = kind(Trainer(collector, network, extra_loss))
    if not isinstance(getattr(algorithm, "policy", None), nn.Module):
        raise TrucError(
            f"{config.algorithm} must set self.policy to the network that is its agent."
        )
    return algorithm.to(device), collector


def _algorithm_class(algorithm: Any) -> type[Algorithm]:
    if isinstance(algorithm, str) and not names_code(algorithm):
        return _BUILT_IN[algorithm]
    found = import_code("an algorithm", algorithm)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise TrucError(f"the algorithm {algorithm} must be a subclass of truc_agents.Algorithm.")
    return found


def _refuse_unused(
    config: Config, given: Mapping[str, Any], model: Any, algorithm: type[Algorithm]
) -> None:
    ours, usual, plain = config.flat(), defaults(given).flat(), Config().flat()
    changed = [n for n in plain if n not in config.own and ours[n] not in (usual[n], plain[n])]
    for name in changed:
        if name in OPTIONAL and name not in algorithm.reads():
            raise TrucError(f"{name} is set, but the algorithm {config.algorithm} does not use it.")
        if name == "width" and not takes(model, name):
            raise TrucError(f"width is set, but the model {config.model} takes no such argument.")
    if "exploiter_steps" in changed and (
        not config.log.exploitability or logs_exactly(config.rules)
    ):
        raise TrucError("exploiter_steps is for logging exploitability where it cannot be exact.")
    if "looking" in changed and not (config.ppo.sparring and config.rules.players > 2):
        raise TrucError("looking needs teams, and a side that spars.")
    if "blind_barrier" in changed and not config.ppo.spars_with_pair:
        raise TrucError("blind_barrier needs a side that spars and looks.")
    if config.opponent is not None and config.ppo.sparring:
        raise TrucError(
            f"sparring is for self-play, so a run that has it cannot have opponent = "
            f"{config.opponent}. Start a new run, with sparring = 0."
        )
