"""A causal language model in this process. It needs the `llm` extra."""

import copy
import itertools
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers

from truc_agents.policies.language.speaker import Heard, prompts
from truc_agents.progress import progress_bar
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.views import Views

Tokens = tuple[int, ...]

_BATCH = 16
_SHOWN_FROM = 500  # views


class LocalModel:
    """Prompts begin alike, so it keeps the attention cache of the last tokens that it read."""

    def __init__(self, name: str, tokens: int, temperature: float) -> None:
        self._name, self._most, self._temperature = name, tokens, temperature
        gpu = torch.cuda.is_available()
        self._device = "cuda" if gpu else "cpu"
        source = os.path.expanduser(name)  # noqa: PTH111 (a name on the hub is no path)
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                source, trust_remote_code=False
            )
            model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                source,
                dtype="auto" if gpu else torch.float32,
                use_safetensors=True,  # the other format is a pickle
                trust_remote_code=False,
            )
        except (OSError, ValueError) as error:
            cause = " ".join(str(error).split())[:300]
            raise TrucError(f"cannot load the language model {name}: {cause}") from None
        self._model = model.to(self._device).eval()
        self._read: Tokens = ()
        self._cache: Any = transformers.DynamicCache()

    def rests_on(self) -> object:
        template = self._tokenizer.chat_template
        return self._most, self._temperature, template, self._model.state_dict()

    @cached_property
    def _ends(self) -> set[int]:
        return {*np.ravel(self._model.generation_config.eos_token_id), self._tokenizer.eos_token_id}

    def _encoded(self, question: str) -> Tokens:
        tokenizer = self._tokenizer
        if tokenizer.chat_template is None:
            tokens = tokenizer.encode(f"{question}\nReply:\n")
        else:
            chat = [{"role": "user", "content": question}]
            tokens = tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, return_dict=False
            )
        limit = getattr(self._model.config, "max_position_embeddings", np.inf)
        if len(tokens) + self._most > limit:
            raise TrucError(
                f"{self._name} takes {limit} tokens. The prompt has {len(tokens)}, and a reply up "
                f"to {self._most}. Choose another model, or add ,tokens=N to the name."
            )
        return tuple(tokens)

    def _logits(self, tokens: Any, cache: Any, **more: Any) -> Array:
        given = torch.tensor(tokens, device=self._device)
        output = self._model(given, cache=cache, logits_to_keep=1, **more)
        return output.logits[:, -1].float().cpu().numpy()

    def _after(self, tokens: Tokens) -> Array:
        """The logits of the next token."""
        kept = len(_shared(self._read, tokens[:-1]))
        if kept < len(self._read):
            self._cache.crop(kept - len(self._read))
        cache, self._cache, self._read = self._cache, transformers.DynamicCache(), ()
        logits = self._logits([tokens[kept:]], cache)[0]  # if it fails, no half of it is kept
        self._cache, self._read = cache, tokens
        return logits

    def _chances(self, logits: Array) -> Array:
        gaps = logits.astype(float) - logits.max()
        weights = np.exp(gaps / self._temperature) if self._temperature else gaps == 0
        return weights / weights.sum()

    @torch.inference_mode()
    def choose(self, question: str, replies: Sequence[str]) -> Array:
        """Each reply's chance, if every token is drawn from those that go on with one of them."""
        spelled = [tuple(self._tokenizer.encode(r, add_special_tokens=False)) for r in replies]
        if len(set(spelled)) < len(spelled):
            raise TrucError(f"the tokens of {self._name} cannot tell the moves apart.")
        start, chances = self._encoded(question), np.ones(len(replies))
        for begun in sorted({tokens[:n] for tokens in spelled for n in range(len(tokens))}):
            rows = [row for row, tokens in enumerate(spelled) if tokens[: len(begun)] == begun]
            options, picks = np.unique([spelled[r][len(begun)] for r in rows], return_inverse=True)
            if len(options) > 1:
                chances[rows] *= self._chances(self._after(start + begun)[options])[picks]
        return chances

    @torch.inference_mode()
    def speak(self, questions: Sequence[str], seeds: Sequence[int], heard: Heard) -> None:
        """Not by `generate`, which draws from the global generator, and goes on with rows that
        have ended."""
        for first in range(0, len(questions), _BATCH):
            rows = list(range(first, min(first + _BATCH, len(questions))))
            rngs = {row: np.random.default_rng(seeds[row]) for row in rows}
            replies: dict[int, list[int]] = {row: [] for row in rows}
            cache, mask, tokens = self._begin([self._encoded(questions[row]) for row in rows])
            while rows:
                places = (mask.cumsum(1) - 1)[:, -len(tokens[0]) :]
                logits = self._logits(tokens, cache, attention_mask=mask, position_ids=places)
                going = []
                for place, row in enumerate(rows):
                    reply, chances = replies[row], self._chances(logits[place])
                    reply.append(int(rngs[row].choice(len(chances), p=chances)))
                    if reply[-1] in self._ends or len(reply) == self._most:
                        heard(row, self._tokenizer.decode(reply, skip_special_tokens=True))
                    else:
                        going.append(place)
                if 0 < len(going) < len(rows):
                    cache.batch_select_indices(torch.tensor(going, device=self._device))
                rows, mask = (
                    [rows[p] for p in going],
                    torch.nn.functional.pad(mask, (0, 1), value=1),
                )
                tokens, mask = [replies[row][-1:] for row in rows], mask[going]

    def _begin(self, asked: list[Tokens]) -> tuple[Any, torch.Tensor, list[list[int]]]:
        """A cache of what the prompts share, a mask, and the rest of each, padded on its left."""
        shared = _shared(*(tokens[:-1] for tokens in asked))
        self._after(shared)
        cache, longest = copy.deepcopy(self._cache), max(map(len, asked))
        cache.batch_repeat_interleave(len(asked))
        mask, rests = torch.ones(len(asked), longest, dtype=torch.long, device=self._device), []
        for row, tokens in enumerate(asked):
            mask[row, len(shared) : len(shared) + longest - len(tokens)] = 0
            rests.append([0] * (longest - len(tokens)) + list(tokens[len(shared) :]))
        return cache, mask, rests


def _shared(*several: Tokens) -> Tokens:
    """The beginning that they have in common."""
    alike = itertools.takewhile(lambda column: len(set(column)) == 1, zip(*several, strict=False))
    return tuple(column[0] for column in alike)


class Scoring:
    """The model as a Policy: it may reply only with a legal move in brackets."""

    most_views = 200_000  # that a best response may ask about: even a tiny model takes hours

    def __init__(self, model: LocalModel, episode: str) -> None:
        self._model, self._episode = model, episode

    def probabilities(self, views: Views) -> Array:
        table, asked = np.zeros(views.mask.shape), prompts(views, self._episode)
        order = sorted(range(len(views)), key=lambda row: asked[row].position)
        with progress_bar("scoring", len(views) >= _SHOWN_FROM) as report:
            for done, row in enumerate(order):
                report(done / len(views))
                moves = asked[row].moves
                chances = self._model.choose(asked[row].text, [f"[{move}]" for move in moves])
                table[row, list(moves.values())] = chances
        return table
