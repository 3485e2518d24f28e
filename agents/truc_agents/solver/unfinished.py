"""Work at the scores that are being solved or answered, saved so that a kill loses little."""

import io
import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.solver.cfr import METHOD, Cfr
from truc_agents.solver.stored import Score
from truc_agents.solver.teams.solving import TeamCfr
from truc_env.engine.state import Array
from truc_env.files import write_atomically

NAME = "unfinished.npz"
Solver = Cfr | TeamCfr

log = logging.getLogger(__name__)


def _key(score: Score, name: str) -> str:
    return f"{score} {name} of method {METHOD}"


def save(path: Path, solvers: Mapping[Score, Solver], best: Array) -> None:
    state: dict[str, Any] = {"best": best}
    for score, solver in solvers.items():
        state |= {_key(score, name): getattr(solver, name) for name in solver.STATE}
    write_arrays(path, state)


def restore(path: Path, solvers: Mapping[Score, Solver], best: Array) -> None:
    """Go on from the iterations that were saved, if they are whole and are this group's."""
    shapes = {
        _key(s, n): np.shape(getattr(solvers[s], n)) for s in solvers for n in solvers[s].STATE
    }
    if (state := read_arrays(path, shapes | {"best": best.shape})) is None:
        return
    best[:] = state["best"]
    for score, solver in solvers.items():
        for name in solver.STATE:
            value = state[_key(score, name)]
            setattr(solver, name, value if value.ndim else int(value))


def write_arrays(path: Path, arrays: Mapping[str, Any], compressed: bool = False) -> None:
    buffer = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(buffer, **arrays)
    write_atomically(path, buffer.getvalue())


def read_arrays(path: Path, shapes: Mapping[str, tuple[int, ...] | None]) -> dict[str, Any] | None:
    """Those that `shapes` names, or None unless the file has them all, whole and in each shape
    that is given."""
    if not path.exists():
        return None
    try:
        with zipfile.ZipFile(path) as archive:  # NumPy may stop reading before a checksum
            if archive.testzip() is not None:
                raise ValueError("it does not match its checksum")
        with np.load(path, allow_pickle=False) as state:
            arrays = {name: state[name] for name in shapes}
        if any(shape not in (None, arrays[name].shape) for name, shape in shapes.items()):
            raise ValueError("it is of another size")
    except KeyError:  # left by the score before, which did finish
        return None
    except Exception as error:  # a damaged zip header can name any decompressor, with its errors
        log.warning("%s is damaged (%s), so its score starts again.", path, error)
        return None
    return arrays
