"""Executors for `truc compare --on`: Ray, and Slurm by submitit."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from truc_agents.work.extras import needing
from truc_agents.work.wording import one_line
from truc_env.errors import TrucError, check_choice

_SLURM_MINUTES = 12 * 60  # a job that takes longer is submitted again, and goes on


@contextmanager
def cluster(name: str, folder: Path) -> Iterator[Any]:
    """`name` is "ray", "ray:ADDRESS" or "slurm". Slurm's logs go into the comparison's `folder`."""
    kind, _, address = name.partition(":")
    if check_choice("cluster", kind, ("ray", "slurm")) == "slurm":
        if address:
            raise TrucError("slurm takes no address. Run this on the cluster's login node.")
        yield _slurm(folder)
        return
    ray = needing("ray", "ray")
    try:
        ray.init(address.strip() or None, include_dashboard=False, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise TrucError(f"cannot reach Ray: {one_line(str(error))}") from None
    try:
        yield _Ray(ray)
    finally:
        ray.shutdown()


class _Ray:
    def __init__(self, ray: Any) -> None:
        self._ray = ray

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._ray.remote(function).remote(*arguments).future()


def _slurm(folder: Path) -> Any:
    submitit = needing("slurm", "submitit")
    if shutil.which("sbatch") is None:
        raise TrucError("there is no sbatch here. Run this on a Slurm cluster's login node.")
    executor = submitit.AutoExecutor(folder / "slurm", cluster="slurm")
    executor.update_parameters(name="truc", timeout_min=_SLURM_MINUTES, cpus_per_task=1, mem_gb=4)
    return executor
