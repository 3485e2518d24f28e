"""The iterations at the scores that are being solved, saved so that a kill loses few."""

import io
import logging
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.solver.cfr import Cfr
from truc_agents.solver.stored import Score
from truc_env.engine.state import Array
from truc_env.files import write_atomically

NAME = "unfinished.npz"

log = logging.getLogger(__name__)


def _key(score: Score, name: str) -> str:
    """Release 0.1.0 saved those of a whole tree, which are of no use, under other keys."""
    return f"{score} merged {name}"


def save(path: Path, solvers: dict[Score, Cfr], best: Array) -> None:
    state: dict[str, Any] = {"best": best}
    for score, solver in solvers.items():
        state |= {_key(score, name): getattr(solver, name) for name in Cfr.STATE}
    buffer = io.BytesIO()
    np.savez(buffer, **state)
    write_atomically(path, buffer.getvalue())


def restore(path: Path, solvers: dict[Score, Cfr], best: Array) -> None:
    """Go on from the iterations that were saved, if they are whole and are this group's."""
    if not path.exists():
        return
    try:
        with zipfile.ZipFile(path) as archive:  # NumPy may stop reading before a checksum
            if archive.testzip() is not None:
                raise ValueError("it does not match its checksum")
        with np.load(path, allow_pickle=False) as state:
            stored = {(s, name): state[_key(s, name)] for s in solvers for name in Cfr.STATE}
            if any(np.shape(getattr(solvers[s], n)) != v.shape for (s, n), v in stored.items()):
                raise ValueError("it is of another size")
            best[:] = state["best"]
    except KeyError:  # left by the score before, which did finish
        return
    except Exception as error:  # a damaged zip header can name any decompressor, with its errors
        log.warning("%s is damaged (%s), so its score starts again.", path, error)
        return
    for (score, name), value in stored.items():
        setattr(solvers[score], name, value if value.ndim else int(value))
