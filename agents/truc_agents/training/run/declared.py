"""The settings that an algorithm declares, and how they fit among the run's."""

from typing import Any

from pydantic import BaseModel

from truc_agents.policies.importing import code_name, import_code, names_code
from truc_agents.training.algorithms.settings import BUILT_IN
from truc_agents.training.run.settings import OF_ALGORITHMS, settings
from truc_env.errors import TrucError, check_choice
from truc_env.rules import OPTIONS

Declared = type[BaseModel] | None

# The run's settings that an algorithm may declare, to read them or to give them another default.
_SHARED = {"hands", "learning_rate", "sharpen", "optimiser", "critic_width", "extra_loss"}
# Those of `train` and `compare`, which take settings as keywords.
ARGUMENTS = {"config", "out", "resume", "progress", "sources", "seeds", "benchmark", "executor"}
_TAKEN = {name for _, name, _ in settings()} - OF_ALGORITHMS - _SHARED | {*OPTIONS, *ARGUMENTS}
_IN_SECTIONS = [BUILT_IN[name] for name in ("ppo", "nfsp", "deep-cfr")]  # [ppo] and [replay]


def declared_by(algorithm: Any) -> Declared:
    """The `Settings` of an algorithm, or of the one that has this name, which is imported."""
    if algorithm is None or (isinstance(algorithm, str) and not names_code(algorithm)):
        return BUILT_IN[check_choice("algorithm", algorithm or "ppo", BUILT_IN)]
    declared = getattr(import_code("an algorithm", algorithm), "Settings", None)
    if declared is None:
        return None
    whose = f"the Settings of {code_name(algorithm)}"
    if not (isinstance(declared, type) and issubclass(declared, BaseModel)):
        raise TrucError(f"{whose} must be a subclass of pydantic.BaseModel.")
    for name in sorted(declared.model_fields.keys() & _TAKEN):
        raise TrucError(f'"{name}" is a setting of every run, so rename it in {whose}.')
    return declared


def own_names(declared: Declared) -> list[str]:
    """Those that a config keeps in its section [own]."""
    if declared is None or declared in _IN_SECTIONS:
        return []
    return [name for name in declared.model_fields if name not in _SHARED]


def shared_defaults(declared: type[BaseModel]) -> dict[str, Any]:
    """Its defaults for all the others."""
    fields, own = declared.model_fields.items(), own_names(declared)
    return {name: f.default for name, f in fields if name not in own and not f.is_required()}
