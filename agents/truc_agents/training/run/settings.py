"""The trainer's settings, declared once. Flags, help and the checks on files all come from here."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import tomli_w
from pydantic import Field, field_validator
from pydantic.fields import FieldInfo

from truc_agents.policies.checkpoint import MAX_DEPTH, MAX_WIDTH, MODELS
from truc_agents.training.algorithms.settings import BUILT_IN, PpoSection, Replay, Section
from truc_env.rules import Rules

VERSION = 3
DEFAULT_MINUTES = 3.0
ALGORITHMS = tuple(BUILT_IN)
CODE = ("model", "algorithm", "shaping", "extra_loss", "callback")  # may be the user's own
AGENTS = ("opponent", "start_from")  # the settings that name one
_MAX_STEPS = 10**12 - 1


class Network(Section):
    width: int = Field(default=128, ge=4, le=MAX_WIDTH, description="units in each hidden layer")
    depth: int = Field(
        default=2, ge=1, le=MAX_DEPTH, description="hidden layers, also of the critic"
    )
    critic_width: int = Field(
        default=128, ge=4, le=MAX_WIDTH, description="units in each of the critic's"
    )


class Log(Section):
    checkpoint_seconds: float = Field(
        default=15, ge=0, le=86_400, description="time between checkpoints and their win rates"
    )
    matches: int = Field(
        default=200,
        ge=0,
        le=1_000_000,
        description="against each scripted agent, at each checkpoint",
    )
    exploitability: bool = Field(
        default=False,
        description="also log one hand's exploitability: exact, or else a trained exploiter's gain",
    )
    exploiter_steps: int = Field(
        default=4_000_000,
        ge=1,
        le=_MAX_STEPS,
        description="decisions that this exploiter trains on",
    )
    checkpoint_steps: tuple[Annotated[int, Field(ge=1, le=_MAX_STEPS)], ...] = Field(
        default=(), description="counts of decisions to keep a checkpoint at, as in 1e6,2e6"
    )
    callback: str | None = Field(
        default=None, description="module:function, called with the scalars of each update"
    )

    @field_validator("checkpoint_steps", mode="before")
    @classmethod
    def _as_counts(cls, value: Any) -> Any:
        listed = np.ravel(value).tolist()
        words = " ".join(map(str, listed)).replace(",", " ").split()
        try:
            return sorted({float(word) for word in words})
        except ValueError:
            raise ValueError("it must be numbers, as in 1e6,2e6") from None


class Config(Section):
    rules: Rules = Field(default=Rules(), description="a preset's name or a rules file")
    episode: Literal["match", "hand"] = Field(
        default="match", description="play to win the match, or one hand for its points"
    )
    minutes: float | None = Field(
        default=None,
        ge=0.001,
        le=1e6,
        description="stop after this long (3, if no steps are given)",
    )
    steps: int | None = Field(
        default=None, ge=1, le=_MAX_STEPS, description="stop after these decisions"
    )
    seed: int = Field(
        default=0, ge=0, le=2**63 - 1, description="decides the cards and the first weights"
    )
    opponent: str | None = Field(
        default=None, description="an agent to train against, in place of itself"
    )
    start_from: str | None = Field(
        default=None, description="a trained agent whose shape and weights to begin with"
    )
    model: str = Field(default="mlp", description="the network: mlp, attention, or module:Class")
    algorithm: str = Field(default="ppo", description=f"{', '.join(ALGORITHMS)}, or module:Class")
    optimiser: str = Field(default="soap", description="soap or adam")
    shaping: str | None = Field(
        default=None, description="module:function that gives each decision an extra reward"
    )
    extra_loss: str | None = Field(
        default=None, description="module:function that gives a term to add to the loss"
    )
    sparse: bool = Field(
        default=True, description="run plain ReLU MLPs by the sparse kernels, on a CPU"
    )
    device: str = Field(default="cpu", description="cpu, cuda, cuda:1, mps, ...")
    threads: int = Field(default=0, ge=0, le=1024, description="cores to use; 0 for all")
    network: Network = Network()
    ppo: PpoSection = PpoSection()
    replay: Replay = Replay()
    log: Log = Log()
    own: dict[str, Any] = Field(default_factory=dict)  # those that only its algorithm declares

    def progress(self, decisions: int, seconds: float) -> float:
        """How much of the run is done, by whichever limit comes first."""
        minutes = self.minutes or (None if self.steps else DEFAULT_MINUTES)
        by_time = seconds / (60 * minutes) if minutes else 0.0
        return min(1.0, max(by_time, decisions / self.steps if self.steps else 0.0))

    def flat(self) -> dict[str, Any]:
        return {
            name: getattr(getattr(self, section) if section else self, name)
            for section, name, _ in settings()
        } | self.own

    def fixed(self) -> dict[str, Any]:
        """The settings and rule options that a resumed run cannot change."""
        free = {"rules", "minutes", "steps", "device", "threads", "sparse", *Log.model_fields}
        return {
            name: v for name, v in self.flat().items() if name not in free
        } | self.rules.options()

    def users_code(self) -> dict[str, str]:
        """The settings that name the user's own classes and functions."""
        flat = self.flat()
        return {name: flat[name] for name in CODE if flat[name] not in (None, *MODELS, *ALGORITHMS)}

    def toml(self) -> str:
        table = self.model_dump(exclude_none=True) | {"rules": self.rules.options()}
        own = {name: value for name, value in table.pop("own").items() if value is not None}
        table |= {"own": own} if own else {}
        return tomli_w.dumps({"version": VERSION, **table})


SECTIONS: dict[str, type[Section]] = {
    "network": Network,
    "ppo": PpoSection,
    "replay": Replay,
    "log": Log,
}
# Each of these belongs to some built-in algorithms. Any other may declare its own of that name.
OF_ALGORITHMS = {*PpoSection.model_fields, *Replay.model_fields}
OF_ALGORITHMS -= {"hands", "learning_rate", "sharpen"}
# These are for an algorithm to read, and so are refused unless it says that it does.
OPTIONAL = {*OF_ALGORITHMS, "critic_width", "extra_loss"}


def settings() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each setting's section (or ""), its name, which no other has, and its declaration."""
    models: dict[str, type[Section]] = {"": Config, **SECTIONS}
    for section, model in models.items():
        for name, declared in model.model_fields.items():
            if name not in (*SECTIONS, "own"):
                yield section, name, declared
