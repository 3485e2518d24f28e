"""The trainer's settings, declared once. Flags, help and the checks on files all come from here."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from truc_agents.policies.checkpoint import MAX_DEPTH, MAX_WIDTH
from truc_env.errors import TrucError, check_choice, check_version, quoted, suggest
from truc_env.files import PathLike, read_toml
from truc_env.rules import OPTIONS, Rules
from truc_env.rules.options import from_table

VERSION = 1
DEFAULT_MINUTES = 3.0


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
    depth: int = Field(default=2, ge=1, le=MAX_DEPTH, description="hidden layers")
    critic_width: int = Field(
        default=128, ge=4, le=MAX_WIDTH, description="the same for the critic"
    )


class Ppo(_Section):
    hands: int = Field(
        default=8192, ge=64, le=1_000_000, description="hands played for each update"
    )
    minibatches: int = Field(
        default=4, ge=1, le=64, description="gradient steps in a pass over them"
    )
    epochs: int = Field(default=1, ge=1, le=64, description="passes over them")
    learning_rate: float = Field(
        default=0.025, ge=1e-7, le=1, description="at first; it falls to a twentieth"
    )
    clip: float = Field(
        default=0.3, ge=0.01, le=10, description="how far a probability ratio may move"
    )
    pull: float = Field(
        default=1, ge=0, le=100, description="weight of the KL to the recent average policy"
    )
    entropy: float = Field(default=0.06, ge=0, le=100, description="weight of the entropy at first")
    final_entropy: float = Field(default=0.015, ge=0, le=100, description="and at the end")
    barrier: float = Field(
        default=0.045,
        ge=0,
        le=10,
        description="weight of a log barrier on each choice, over the entropy's",
    )
    trace: float = Field(default=0.8, ge=0, le=1, description="lambda of the critic's targets")
    average: float = Field(
        default=0.25,
        ge=0,
        le=1,
        description="share of the steps that the saved weights average over",
    )
    sharpen: float = Field(
        default=1,
        ge=1,
        le=10,
        description="the power that the saved policy's probabilities are put to",
    )
    league: float = Field(
        default=0, ge=0, le=1, description="share of hands against its own past selves"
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
        description="also log the exact exploitability of one hand, in a tenth of the time",
    )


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
        default=None, ge=1, le=10**12 - 1, description="stop after these decisions"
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
    device: str = Field(default="cpu", description="cpu, cuda, cuda:1, mps, ...")
    threads: int = Field(default=0, ge=0, le=1024, description="cores to use; 0 for all")
    network: Network = Network()
    ppo: Ppo = Ppo()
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
        free = {"rules", "minutes", "steps", "device", "threads", *Log.model_fields}
        return {
            name: v for name, v in self.flat().items() if name not in free
        } | self.rules.options()

    def toml(self) -> str:
        table = self.model_dump(exclude_none=True) | {"rules": self.rules.options()}
        return tomli_w.dumps({"version": VERSION, **table})


_SECTIONS: dict[str, type[_Section]] = {"network": Network, "ppo": Ppo, "log": Log}


def settings() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each setting's section (or ""), its name, which no other has, and its declaration."""
    models: dict[str, type[_Section]] = {"": Config, **_SECTIONS}
    for section, model in models.items():
        for name, declared in model.model_fields.items():
            if name not in _SECTIONS:
                yield section, name, declared


_HOMES = {name: section for section, name, _ in settings()}


def resolve(
    file: PathLike | None, overrides: Mapping[str, Any], base: Config | None = None
) -> Config:
    """The defaults (or `base`), then a TOML file, then `overrides` by plain name."""
    config = base or Config()
    if file is not None:
        table = read_toml(file)
        try:
            check_version("config", table.pop("version", 1), VERSION)
            config = _changed(config, _flatten(table))
        except TrucError as error:
            raise TrucError(f"{file}: {error}") from None
    return _changed(config, {name: value for name, value in overrides.items() if value is not None})


def _flatten(table: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings by plain name. Each may stand in its section, or above them all."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        entries = {key: value}
        if isinstance(value, dict) and key != "rules":
            section, entries = check_choice("section", key, [*_SECTIONS, "rules"]), value
            for name in (name for name in entries if _HOMES.get(name) != section):
                if name in _HOMES or name in OPTIONS:
                    home = f"in [{_HOMES[name]}]" if _HOMES.get(name) else "above the first section"
                    raise TrucError(f'"{name}" belongs {home}, not in [{section}].')
                nearest = suggest(name, _SECTIONS[section].model_fields)
                raise TrucError(f"unknown setting {quoted(name)} in [{section}]. {nearest}")
        for name in flat.keys() & entries.keys():
            raise TrucError(f'"{name}" is set twice.')
        flat |= entries
    return flat


def _changed(config: Config, changes: Mapping[str, Any]) -> Config:
    changes = {
        check_choice("setting", name, [*_HOMES, *OPTIONS]): changes[name] for name in changes
    }
    options = {name: changes.pop(name) for name in OPTIONS if name in changes}
    rules = changes.pop("rules", config.rules)
    rules = Rules.load(from_table(rules) if isinstance(rules, dict) else rules, **options)
    changes = {
        name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in changes.items()
    }
    if "episode" in changes:
        changes["episode"] = check_choice("episode", changes["episode"], ("match", "hand"))
    if changes.keys() & {"minutes", "steps"}:  # a new limit replaces both of the old ones
        changes = {"minutes": None, "steps": None} | changes
    table: dict[str, Any] = {section: {} for section in _SECTIONS}
    for name, value in (config.flat() | changes | {"rules": rules}).items():
        (table[_HOMES[name]] if _HOMES[name] else table)[name] = value
    try:
        return Config(**table)
    except ValidationError as error:
        raise TrucError(_explain(error.errors()[0])) from None


def _explain(error: Any) -> str:
    wrong = f"{error['loc'][-1]} cannot be {quoted(error['input'])}"
    for bound, side in (("ge", "below"), ("le", "above")):
        if bound in error.get("ctx", {}):
            nearest = f"The nearest valid value is {error['ctx'][bound]}."
            return f"{wrong}: that is {side} its range. {nearest}"
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    return f"{wrong}: {reason}."
