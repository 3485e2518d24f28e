"""From `llm:MODEL,setting=value` to an agent."""

import importlib
import os
import re
from dataclasses import dataclass
from typing import Any

from truc_agents.policies.language.speaker import MAX_CONCURRENCY, Calls, Speaker
from truc_env.errors import TrucError, check_choice, check_int, check_number, quoted
from truc_env.player import Player
from truc_env.policy import Policy

_NAME = re.compile(r"\s*llm([-_]scores)?\s*:(.*)", re.IGNORECASE | re.DOTALL)
_SETTINGS: dict[str, tuple[Any, float, float]] = {
    "tokens": (check_int, 1, 1_000_000),
    "temperature": (check_number, 0, 2),
    "timeout": (check_number, 0.01, 3600),
    "retries": (check_int, 0, 20),
    "concurrency": (check_int, 1, MAX_CONCURRENCY),
}
_LOCAL = {"tokens": 100, "temperature": 1.0}
_SERVER = {"timeout": 120.0, "retries": 5, "concurrency": 8}


@dataclass(frozen=True)
class LanguageModel:
    """One that is named, and not yet loaded."""

    model: str
    settings: dict[str, Any]
    scores: bool

    @classmethod
    def named(cls, name: str) -> "LanguageModel | None":
        if (found := _NAME.fullmatch(name)) is None:
            return None
        model, *given = (part.strip() for part in found[2].split(","))
        if not model:
            raise TrucError("name a model, as in llm:HuggingFaceTB/SmolLM2-135M-Instruct.")
        return cls(model, dict(map(_setting, given)), bool(found[1]))

    def load(self, episode: str) -> Policy | Player:
        replying = {k: v for k, v in sorted(self.settings.items()) if k in _LOCAL}
        identity = ",".join([f"llm:{self.model}", *(f"{k}={v}" for k, v in replying.items())])
        if os.environ.get("OPENAI_BASE_URL") and not self.scores:
            settings = _SERVER | self.settings
            concurrency = int(settings.pop("concurrency"))
            server = _needing("openai", "server").Server(self.model, **settings)
            return Speaker(Calls(server, concurrency), episode, identity)
        if unused := self.settings.keys() - _LOCAL:
            raise TrucError(f"{min(unused)} is for a server, and {self.model} would run here.")
        if self.scores and "tokens" in self.settings:
            raise TrucError("tokens is for replies, and llm-scores makes none.")
        local = _needing("llm", "local")
        model = local.LocalModel(self.model, **_LOCAL | self.settings)
        scoring = local.Scoring(model, episode)
        return scoring if self.scores else Speaker(model, episode, identity, scoring)


def _setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    name = check_choice("setting of a language model", name, _SETTINGS)
    check, *limits = _SETTINGS[name]
    try:
        number = float(value)
    except ValueError:
        raise TrucError(f"write {name}=NUMBER, not {quoted(text)}.") from None
    return name, check(name, number, *limits)


def _needing(extra: str, module: str) -> Any:
    try:
        return importlib.import_module(f"{__package__}.{module}")
    except ModuleNotFoundError as error:
        raise TrucError(
            f'this agent needs {error.name}. Install it with: pip install "truc-rl[{extra}]"'
        ) from None
