"""The attributes and methods of a vector environment's tables, as if each were an environment.

Gymnasium and Stable-Baselines3 both reach into their sub-environments by name.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from truc_env.adapters.learner import METADATA, SHARED_SETTINGS, TABLE_SETTINGS, row_of
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice, quoted, suggest

Env = Any  # a SeatVectorEnv


def read(env: Env, rows: Array, name: str) -> list[Any]:
    """An unknown name raises AttributeError, which is how the libraries test for one."""
    if name in TABLE_SETTINGS:
        return env._read_setting(name, rows)
    if name in METHODS:
        return [functools.partial(_call_one, env, row, name) for row in rows.tolist()]
    if name in ("np_random", "np_random_seed"):
        own = env._seats.generators
        if name == "np_random_seed":
            own = {row: rng.bit_generator.seed_seq.entropy for row, rng in own.items()}
        return [own.get(row, getattr(env, name)) for row in rows.tolist()]
    if name in ("observation_space", "action_space"):
        name = f"single_{name}"
    value = METADATA if name == "metadata" else getattr(env, name)
    if callable(value):
        raise AttributeError(f"a single table has no method {quoted(name)}.")
    return [value] * len(rows)


def change(env: Env, rows: Array, name: str, values: Sequence[Any]) -> None:
    """To one value at all these tables, or to one at each."""
    if name in TABLE_SETTINGS:
        env._change_setting(name, rows, values)
    elif name not in SHARED_SETTINGS:
        known = suggest(name, TABLE_SETTINGS + SHARED_SETTINGS)
        raise TrucError(f"{quoted(name)} is not a setting that can be changed. {known}")
    elif len(np.unique(rows)) < env.num_envs or any(value != values[0] for value in values):
        raise TrucError(f"{name} is the same for all tables: give one value, and no indices.")
    else:
        setattr(env, name, values[0])


def check_method(name: str) -> str:
    return check_choice("method of a table", name, METHODS)


def call(env: Env, rows: Array, name: str, /, *args: Any, **kwargs: Any) -> list[Any]:
    return METHODS[check_method(name)](env, rows, *args, **kwargs)


def _call_one(env: Env, row: int, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return call(env, np.array([row]), name, *args, **kwargs)[0]


def _reset(env: Env, rows: Array, *, seed: int | None = None, options: Any = None) -> list[Any]:
    observation, info = env.reset(
        seed=[seed] * env.num_envs,
        options={**(options or {}), "reset_mask": np.isin(env._seats.all, rows)},
    )
    info = {key: value for key, value in info.items() if not key.startswith("_")}
    return [(row_of(observation, row), row_of(info, row)) for row in rows.tolist()]


def _has(env: Env, rows: Array, name: str) -> list[bool]:
    try:
        return [True for _ in read(env, rows, name)]
    except AttributeError:
        return [False] * len(rows)


def _set(env: Env, rows: Array, name: str, value: Any, *, force: bool = True) -> list[bool]:
    if not force and not all(_has(env, rows, name)):
        return [False] * len(rows)
    change(env, rows, name, [value])
    return [True] * len(rows)


METHODS: dict[str, Callable[..., list[Any]]] = {
    "action_masks": lambda env, rows: list(env.action_masks().take(rows, axis=0)),
    "render": lambda env, rows: env._frames(rows),
    "reset": _reset,
    "get_wrapper_attr": read,
    "has_wrapper_attr": _has,
    "set_wrapper_attr": _set,
}
