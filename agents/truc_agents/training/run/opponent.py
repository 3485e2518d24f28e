"""A frozen opponent that stays the same, however much later a run resumes, and from where.

A run's folder gets a copy of an opponent that is a network. Its checkpoints note where any other
was found, and what it does at some fixed views.
"""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.loading import Agent, checkpoint_of, load
from truc_agents.policies.tabular import TabularPolicy
from truc_agents.training.run.settings import Config
from truc_agents.work.fingerprints import probe_views
from truc_env.agents.player import is_player
from truc_env.agents.policy import Policy, ask
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules

COPY = "opponent.safetensors"
_PROBES = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Opponent:
    policy: Policy
    answers: Array | None  # None if they vary from call to call, and so cannot tell who it is

    @classmethod
    def meet(cls, policy: Policy, rules: Rules) -> "Opponent":
        if is_player(policy):
            return cls(policy, None)
        views = probe_views(rules, _PROBES)
        first, again = ask(policy, views), ask(policy, views)
        return cls(policy, first if _alike(first, again) else None)

    def refuse_if_changed(self, folder: Path, resumed: Checkpoint, config: Config) -> None:
        answers = resumed.tensors.get("opponent")
        if resumed.version == 1:
            log.warning("%s is too old to tell if %s is still the same.", folder, config.opponent)
        elif answers is not None and not _alike(self.answers, answers, _met(config)):
            raise TrucError(
                f"cannot resume {folder}: {config.opponent} no longer plays as it did when the run "
                "began. To train on against the new one, begin another run with --start-from."
            )

    def copy_into(self, folder: Path) -> None:
        checkpoint = checkpoint_of(self.policy)
        if checkpoint is not None:
            checkpoint.write(folder / COPY)

    def noted_in(self, checkpoint: Checkpoint) -> Checkpoint:
        tensors = {} if self.answers is None else {"opponent": self.answers}
        tabular = isinstance(self.policy, TabularPolicy)
        folder = os.fspath(self.policy.folder.absolute()) if tabular else None  # type: ignore[attr-defined]
        training = {**checkpoint.training, "opponent_folder": folder}
        return replace(checkpoint, tensors={**checkpoint.tensors, **tensors}, training=training)


def recall(
    folder: Path, resumed: Checkpoint, config: Config, given: Agent | None, model: Any
) -> Policy:
    """The opponent of a run that has begun. `given` is one that the user has named again."""
    assert config.opponent is not None
    source: Agent = config.opponent if given is None else given
    if isinstance(source, str | os.PathLike):
        noted = resumed.training.get("opponent_folder")
        kept = (path for path in (folder / COPY, noted) if path and Path(path).exists())
        source = next(kept, source)
    try:
        return load(source, config.rules, model=model, episode=config.episode, strict=False)
    except TrucError as error:
        raise TrucError(
            f"cannot resume {folder} without its opponent, {config.opponent}: {error}"
        ) from None


def _met(config: Config) -> Array:
    """The views at a score that the run plays at."""
    return (probe_views(config.rules, _PROBES).score.sum(axis=1) == 0) | (config.episode == "match")


def _alike(first: Array | None, second: Array, rows: Array | slice = slice(None)) -> bool:
    return first is not None and bool(np.allclose(first[rows], second[rows], atol=1e-4))
