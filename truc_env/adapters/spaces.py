"""What the PettingZoo and Gymnasium environments share: their spaces and their reset options."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from truc_env.errors import TrucError, quoted
from truc_env.rules import OPTIONS, Rules
from truc_env.rules.actions import action_count
from truc_env.views.observation import layout


def actions(rules: Rules) -> Discrete:
    return Discrete(action_count(rules))


def flat(rules: Rules, seats: int = 1) -> Box:
    return Box(0, 1, (seats * layout(rules).size,), np.float32)


def masked(rules: Rules) -> Dict:
    return Dict(observation=flat(rules), action_mask=Box(0, 1, (action_count(rules),), np.int8))


def known_options(options: Mapping[str, Any] | None, known: Sequence[str]) -> dict[str, Any]:
    """The reset options that are meant for us, misspelt ones too, so that they get an error.

    Wrappers and PettingZoo's own `api_test` pass options of their own, which only get a warning.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise TrucError(f"options must be a dict, not {quoted(options)}.")
    ours = {}
    for name, value in options.items():
        if name in OPTIONS:
            raise TrucError(f"{name} is a rule: give it when the environment is made.")
        if difflib.get_close_matches(str(name).lower(), known):
            ours[name] = value
        else:
            warnings.warn(f"reset ignores the option {quoted(name)}", stacklevel=3)
    return ours
