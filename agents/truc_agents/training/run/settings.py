"""The trainer's settings, declared once. Flags, help and the checks on files all come from here."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import tomli_w
from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic.fields import FieldInfo

from truc_agents.policies.checkpoint import MAX_DEPTH, MAX_SHARPEN, MAX_WIDTH, MODELS
from truc_env.rules import Rules

VERSION = 2
DEFAULT_MINUTES = 3.0
ALGORITHMS = ("ppo", "nfsp", "deep-cfr")
CODE = ("model", "algorithm", "shaping", "extra_loss", "callback")  # may be the user's own
# A pair gains most by leaving the usual lines together, so a team must meet all lines in training.
TEAM_DEFAULTS = {
    "hands": 4096,
    "pull": 1,
    "entropy": 0.03,
    "barrier": 0.15,
    "sparring": 1.2,
    "trace": 0.5,
    "average": 0.4,
}
# As `configs/tuning` chose them.
ALGORITHM_DEFAULTS: dict[str, dict[str, float]] = {
    "nfsp": {"hands": 1024, "learning_rate": 0.008, "memory": 200_000},
    "deep-cfr": {"hands": 192, "learning_rate": 0.025},
}
_MAX_STEPS = 10**12 - 1


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        """Take `1e6` for a whole number, and refuse `true` for any number."""
        numeric = cls.model_fields[info.field_name].metadata
        if numeric and isinstance(value, bool):
            raise ValueError("it must be a number")
        if numeric and isinstance(value, str) and not value.strip().isdigit():
            try:
                return float(value)
            except ValueError:
                raise ValueError("it must be a number, as in 0.25, 3e-4 or 1_000") from None
        return value


class Network(_Section):
    width: int = Field(default=128, ge=4, le=MAX_WIDTH, description="units in each hidden layer")
    depth: int = Field(
        default=2, ge=1, le=MAX_DEPTH, description="hidden layers, also of the critic"
    )
    critic_width: int = Field(
        default=128, ge=4, le=MAX_WIDTH, description="units in each of the critic's"
    )


class PpoSettings(_Section):
    hands: int = Field(
        default=8192, ge=64, le=1_000_000, description="hands played for each update"
    )
    minibatches: int = Field(
        default=4, ge=1, le=64, description="gradient steps in a pass over them"
    )
    epochs: int = Field(default=1, ge=1, le=64, description="passes over them")
    learning_rate: float = Field(
        default=0.025,
        ge=1e-7,
        le=1,
        description="at first (0.003 with adam); it falls to a twentieth",
    )
    clip: float = Field(
        default=0.3, ge=0.01, le=10, description="how far a probability ratio may move"
    )
    pull: float = Field(
        default=0.7,
        ge=0,
        le=100,
        description="KL penalty: weight of the KL to the recent average policy",
    )
    entropy: float = Field(default=0.06, ge=0, le=100, description="weight of the entropy at first")
    final_entropy: float = Field(default=0.015, ge=0, le=100, description="and at the end")
    barrier: float = Field(
        default=0.045,
        ge=0,
        le=10,
        description="weight of a log barrier on each action, as a multiple of the entropy's",
    )
    sparring: float = Field(
        default=0,
        ge=0,
        le=10,
        description="if not 0, one side of each hand only spars, and has this barrier",
    )
    peeking: float = Field(
        default=1, ge=0, le=1, description="share of hands in which it sees its partner's cards"
    )
    trace: float = Field(
        default=0.9, ge=0, le=1, description="the lambda of TD(lambda), for the critic's targets"
    )
    average: float = Field(
        default=0.3,
        ge=0,
        le=1,
        description="share of the steps that the saved weights average over",
    )
    sharpen: float = Field(
        default=1,
        ge=1,
        le=MAX_SHARPEN,
        description="inverse temperature of the saved policy",
    )
    league: float = Field(
        default=0, ge=0, le=1, description="share of hands against its own past selves"
    )


class Replay(_Section):
    memory: int = Field(
        default=500_000, ge=100, le=10**9, description="decisions that a reservoir keeps"
    )
    replay_steps: int = Field(
        default=6, ge=1, le=100_000, description="each network's gradient steps in an update"
    )
    replay_batch: int = Field(
        default=1024, ge=16, le=1_000_000, description="decisions from memory in each"
    )
    anticipation: float = Field(
        default=0.5, ge=0.001, le=1, description="nfsp: share of hands played by the best response"
    )
    exploration: float = Field(
        default=0.06, ge=0, le=1, description="nfsp: its share of random moves, which falls to 0"
    )
    afresh: bool = Field(
        default=False,
        description="deep-cfr: learn the regrets anew in each update, in ten times the steps",
    )
    even_average: bool = Field(
        default=False, description="deep-cfr: the agent weighs all iterations alike"
    )


class Log(_Section):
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


class Config(_Section):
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
    algorithm: str = Field(default="ppo", description="ppo, nfsp, deep-cfr, or module:Class")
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
    ppo: PpoSettings = PpoSettings()
    replay: Replay = Replay()
    log: Log = Log()

    def progress(self, decisions: int, seconds: float) -> float:
        """How much of the run is done, by whichever limit comes first."""
        minutes = self.minutes or (None if self.steps else DEFAULT_MINUTES)
        by_time = seconds / (60 * minutes) if minutes else 0.0
        return min(1.0, max(by_time, decisions / self.steps if self.steps else 0.0))

    def flat(self) -> dict[str, Any]:
        return {
            name: getattr(getattr(self, section) if section else self, name)
            for section, name, _ in settings()
        }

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
        return tomli_w.dumps({"version": VERSION, **table})


SECTIONS: dict[str, type[_Section]] = {
    "network": Network,
    "ppo": PpoSettings,
    "replay": Replay,
    "log": Log,
}
# These are for an algorithm to read, and so are refused unless it says that it does.
OPTIONAL = {
    *PpoSettings.model_fields,
    *Replay.model_fields,
    "critic_width",
    "extra_loss",
}
OPTIONAL -= {"hands", "learning_rate", "sharpen"}


def settings() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each setting's section (or ""), its name, which no other has, and its declaration."""
    models: dict[str, type[_Section]] = {"": Config, **SECTIONS}
    for section, model in models.items():
        for name, declared in model.model_fields.items():
            if name not in SECTIONS:
                yield section, name, declared
