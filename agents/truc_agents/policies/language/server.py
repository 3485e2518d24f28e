"""A model behind an OpenAI-compatible server. It needs the `openai` extra.

No one request suits all such servers, and no one shape fits all their answers. The list is in
docs/reference/formats.md.
"""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

import openai

from truc_env.errors import TrucError
from truc_env.render.replies import Reply

_NO_KEY = "no-key"  # the client wants one, and a local server does not
_SHOWN = 300  # characters of a server's error
_SLACK = 8  # tokens over the limit that a server may count, such as those that end a reply
# Each is sent under its first name that the server has not refused. It is better to have no seed
# than no reply. Ollama ignores `max_completion_tokens`, while OpenAI refuses `max_tokens` aloud.
_SEED, _LIMIT = ("seed", "random_seed", None), ("max_tokens", "max_completion_tokens")
_CUT_OFF = ("length", "model_length")


class Server:
    """After a time-out, a lost connection, 408, 409, 429 or a 5xx the client waits, for as long as
    `Retry-After` asks, and tries again. `key` is the name of an environment variable."""

    def __init__(
        self,
        model: str,
        url: str,
        key: str | None,
        timeout: float,
        retries: int,
        tokens: int | None = None,
        temperature: float | None = None,
        effort: str | None = None,
        system: str | None = None,
        extra: Mapping[str, Any] | None = None,
    ) -> None:
        secret = (key and os.environ.get(key, "").strip()) or _NO_KEY
        if not (secret.isascii() and secret.isprintable()):
            raise TrucError(f"{key} has characters that a key cannot have.")
        address, _, query = url.partition("?")
        self._client = openai.OpenAI(
            base_url=address,
            default_query=dict(parse_qsl(query)),
            api_key=secret,
            timeout=timeout,
            max_retries=retries,
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [_unmask_error]}),
        )
        fields = {"model": model, "temperature": temperature, "reasoning_effort": effort}
        self._fields = {name: value for name, value in fields.items() if value is not None}
        self._fields |= extra or {}
        self._system = [] if system is None else [{"role": "system", "content": system}]
        self._model, self._tokens, self._refused = model, tokens, set[str]()

    def rests_on(self) -> object:
        """Nothing that can be seen from here, beyond the agent's name and settings."""
        return None

    def __call__(self, question: str, seed: int) -> Reply:
        messages = [*self._system, {"role": "user", "content": question}]
        while True:
            body = {_name(_SEED, self._refused): seed, _name(_LIMIT, self._refused): self._tokens}
            optional = {name: value for name, value in body.items() if name and value is not None}
            try:
                reply = self._request({**optional, **self._fields, "messages": messages})
                if reply is not None:
                    return reply
                cause = f"it ignores the limit of {self._tokens} tokens."
                refused = optional.keys() & _LIMIT
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                cause = str(error)
                refused = {name for name in optional if re.search(rf"\b{name}\b", cause)}
            except openai.OpenAIError as error:
                cause, refused = str(error), set()
            except (AttributeError, LookupError, TypeError, ValueError):
                cause = "its answer is not a chat completion. Does the address end in /v1?"
                refused = set()
            if not refused - {_LIMIT[-1]}:
                cause = " ".join(self._hidden(cause).split())[:_SHOWN]
                raise TrucError(f"the server of {self._model} failed: {cause}")
            self._refused |= refused

    def _request(self, body: dict[str, Any]) -> Reply | None:
        """None if the reply is longer than was asked for."""
        answer: Any = self._client.post("/chat/completions", body=body, cast_to=object)
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        message = choice.get("message") or {}  # a filter may leave none
        content = message.get("content") or message.get("refusal") or ""
        chunks: list[Any] = content if isinstance(content, list) else [content]
        thought = [each["thinking"] for each in chunks if _is_thinking(each)]
        reasoning = message.get("reasoning") or message.get("reasoning_content") or thought
        read, written = (int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion"))
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
        if self._tokens is not None and written - hidden > self._tokens + _SLACK:
            return None
        finish = str(choice.get("finish_reason"))
        filtered = finish.startswith("content_filter")  # what is left is not the model's answer
        return Reply(
            "" if filtered else self._hidden(_text([c for c in chunks if not _is_thinking(c)])),
            self._hidden(_text(reasoning)),
            finish in _CUT_OFF,
            read,
            max(written, int(usage.get("total_tokens") or 0) - read),  # some leave thinking out
        )

    def _hidden(self, text: str) -> str:
        """Some servers repeat the key in an error. A very short one is only a stand-in."""
        key = self._client.api_key
        return text.replace(key, "(the key)") if len(key) >= 8 else text


def _name(names: tuple[str | None, ...], refused: set[str]) -> str | None:
    return next((name for name in names if name not in refused), names[-1])


def _is_thinking(chunk: Any) -> bool:
    return isinstance(chunk, dict) and chunk.get("type") == "thinking"


def _text(content: Any) -> str:
    """Of a string, a chunk, or a list of those."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    return content if isinstance(content, str) else _text(content.get("text") or "")


def _unmask_error(response: Any) -> None:
    """OpenRouter sends 200 before it knows whether its provider will answer. Give such an error
    its own status, or else 502, so that the client treats it like any other."""
    if response.status_code != 200:
        return
    response.read()
    try:
        answer = response.json()
    except ValueError:
        return
    match answer:
        case {"error": {"code": int(code)}} if 400 <= code < 600:
            response.status_code = code
        case {"error": dict() | str()} | {"object": "error"} | {"choices": [] | None}:
            response.status_code = 502
        case {"choices": [{"error": dict() | str()} | {"finish_reason": "error"}, *_]}:
            response.status_code = 502
