"""From `llm:MODEL,setting=value` to an agent."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from truc_agents.policies.language.speaker import MAX_CONCURRENCY, Calls, Speaker
from truc_agents.work.extras import needing
from truc_env.agents.player import Player
from truc_env.agents.policy import Policy
from truc_env.errors import TrucError, check_choice, check_int, check_number, quoted

_NAME = re.compile(r"\s*llm([-_]scores)?\s*:([^,]*)(.*)", re.IGNORECASE | re.DOTALL)
_SETTING = re.compile(r"\s*,([^=,]*)=?\s*([^,]*)")
_LOCAL = {"tokens": 100, "temperature": 1.0, "system": None}
_SERVER = {"timeout": 120.0, "retries": 5, "concurrency": 8}
_CHANGE_NO_REPLY = {*_SERVER, "key"}
_OWN_FIELDS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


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
        if not found[2].strip():
            raise TrucError("name a model, as in llm:HuggingFaceTB/SmolLM2-135M-Instruct.")
        return cls(found[2].strip(), _settings(found[3]), bool(found[1]))

    def load(self, episode: str) -> Policy | Player:
        replying = sorted(self.settings.keys() - _CHANGE_NO_REPLY)
        identity = ",".join([f"llm:{self.model}", *(f"{k}={self.settings[k]}" for k in replying)])
        # OpenAI's key goes only to the address that is set beside it.
        place = {"url": os.environ.get("OPENAI_BASE_URL"), "key": "OPENAI_API_KEY"}
        place = {"key": None} if "url" in self.settings else place
        settings: dict[str, Any] = _SERVER | place | self.settings
        if settings["url"] and not self.scores:
            concurrency = settings.pop("concurrency")
            server = needing("openai", f"{__package__}.server").Server(self.model, **settings)
            return Speaker(Calls(server, concurrency), episode, identity)
        if unused := self.settings.keys() - _LOCAL:
            raise TrucError(f"{min(unused)} is for a server, and {self.model} would run here.")
        if self.scores and "tokens" in self.settings:
            raise TrucError("tokens is for replies, and llm-scores makes none.")
        local = needing("llm", f"{__package__}.local")
        model = local.LocalModel(self.model, **_LOCAL | self.settings)
        return local.Scoring(model, episode) if self.scores else Speaker(model, episode, identity)


def _settings(text: str) -> dict[str, Any]:
    """A value ends at a comma, unless it is a JSON string or object."""
    settings, at = {}, 0
    while text[at:].strip():
        if (found := _SETTING.match(text, at)) is None:
            raise TrucError(f"a comma must come before {quoted(text[at:])}.")
        name = check_choice("setting of a language model", found[1], _CHECKS)
        value, at = found[2].strip(), found.end()
        if value.startswith(('"', "{")):
            try:
                value, at = json.JSONDecoder().raw_decode(text, found.start(2))
            except ValueError as error:
                raise TrucError(f"{name} is not valid JSON: {error.args[0]}.") from None
        settings[name] = _CHECKS[name](name, value)
    return settings


def _number(check: Any, low: float, high: float, name: str, value: Any) -> Any:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise TrucError(f"write {name}=NUMBER, not {quoted(value)}.") from None
    return check(name, number, low, high)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise TrucError(f'write {name}=TEXT, or {name}="TEXT" if that has a comma.')
    return value


def _url(name: str, value: Any) -> str:
    """A name is printed and stored, so it must hold no password."""
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?", _text(name, value)):
        raise TrucError("write url=http://HOST:PORT/v1 or the like, with no password in it.")
    return str(value)


def _variable(name: str, value: Any) -> str:
    """The value is not repeated, since it may be the key itself."""
    if not os.environ.get(_text(name, value), "").strip():
        raise TrucError("key must be the name of an environment variable that holds the key.")
    return str(value)


def _fields(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TrucError('extra must be a JSON object, as in extra={"top_p": 0.9}.')
    if taken := value.keys() & _OWN_FIELDS:
        raise TrucError(f"extra cannot set {min(taken)}. To limit a reply, write tokens=N.")
    return dict(sorted(value.items()))


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "tokens": partial(_number, check_int, 1, 1_000_000),
    "temperature": partial(_number, check_number, 0, 2),
    "system": _text,
    "url": _url,
    "key": _variable,
    "effort": _text,
    "extra": _fields,
    "timeout": partial(_number, check_number, 0.01, 3600),
    "retries": partial(_number, check_int, 0, 20),
    "concurrency": partial(_number, check_int, 1, MAX_CONCURRENCY),
}
