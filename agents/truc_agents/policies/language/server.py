"""A model behind an OpenAI-compatible server. It needs the `openai` extra."""

import os

import openai

from truc_env.errors import TrucError

_NO_KEY = "no-key"  # the client wants one, and a local server does not
_SHOWN = 300  # characters of a server's error


class Server:
    """The client reads `OPENAI_BASE_URL`. After a time-out, a lost connection, 408, 409, 429 or a
    5xx it waits, for as long as `Retry-After` asks, and tries again."""

    def __init__(
        self,
        model: str,
        timeout: float,
        retries: int,
        tokens: int | None = None,
        temperature: float | None = None,
    ) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip() or _NO_KEY
        if not (key.isascii() and key.isprintable()):
            raise TrucError("OPENAI_API_KEY has characters that a key cannot have.")
        self._client = openai.OpenAI(api_key=key, timeout=timeout, max_retries=retries)
        self._model, self._tokens, self._temperature = model, tokens, temperature

    def __call__(self, question: str, seed: int) -> str:
        """A reply with no text, such as one that ran out of tokens, is an empty one."""
        try:
            completion = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": question}],
                seed=seed,
                max_completion_tokens=openai.omit if self._tokens is None else self._tokens,
                temperature=openai.omit if self._temperature is None else self._temperature,
            )
            messages = [choice.message for choice in completion.choices[:1]]
            return self._hidden("".join(each.content or each.refusal or "" for each in messages))
        except openai.OpenAIError as error:
            cause = " ".join(self._hidden(str(error)).split())[:_SHOWN]
        except (AttributeError, TypeError, ValueError):  # the client does not check what it gets
            cause = "its answer is not a chat completion. Does the address end in /v1?"
        raise TrucError(f"the server at OPENAI_BASE_URL failed for {self._model}: {cause}")

    def _hidden(self, text: str) -> str:
        """Some servers repeat the key in an error. A very short one is only a stand-in."""
        key = self._client.api_key
        return text.replace(key, "(the key)") if len(key) >= 8 else text
