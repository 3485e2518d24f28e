"""A causal language model in this process. It needs the `llm` extra."""

import copy
import itertools
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from jinja2 import TemplateError
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from truc_agents.policies.language.speaker import Heard
from truc_agents.work.progress import progress_bar
from truc_env.adapters.text import prompts
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.render.replies import Reply
from truc_env.views import Views

Tokens = tuple[int, ...]

_BATCH = 16
_SHOWN_FROM = 500  # views


class LocalModel:
    """Prompts begin alike, so it keeps the attention cache of the last tokens that it read.

    A recurrent or convolutional layer cannot go back to an earlier token, so a model with one reads
    each prompt whole. Neither it nor a sliding window would pass over padding within a prompt.
    """

    def __init__(self, name: str, tokens: int, temperature: float, system: str | None) -> None:
        self._name, self._most, self._temperature, self._system = name, tokens, temperature, system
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
        layers = set(map(type, transformers.DynamicCache(config=model.config).layers))
        self._rewinds = layers <= {DynamicLayer, DynamicSlidingWindowLayer}
        self._pads = layers == {DynamicLayer}
        self._read: Tokens = ()
        self._cache: Any = None

    def rests_on(self) -> object:
        template = self._tokenizer.chat_template
        return self._most, self._temperature, self._system, template, self._model.state_dict()

    @cached_property
    def _ends(self) -> set[int]:
        return {*np.ravel(self._model.generation_config.eos_token_id), self._tokenizer.eos_token_id}

    def _encoded(self, question: str, thinks: bool) -> Tokens:
        tokenizer, system = self._tokenizer, [] if self._system is None else [self._system]
        if tokenizer.chat_template is None:
            tokens = tokenizer.encode("\n\n".join([*system, f"{question}\nReply:\n"]))
        else:
            chat = [{"role": "system", "content": text} for text in system]
            chat.append({"role": "user", "content": question})
            more = {} if thinks else {"enable_thinking": False}
            try:
                text = tokenizer.apply_chat_template(
                    chat, add_generation_prompt=True, tokenize=False, **more
                )
            except TemplateError as error:  # as where it has no system role
                raise TrucError(f"the chat template of {self._name} says: {error}") from None
            if not thinks and text.rstrip().endswith("<think>"):
                text += "</think>\n\n"
            tokens = tokenizer.encode(text, add_special_tokens=False)
        limit = getattr(self._model.config, "max_position_embeddings", np.inf)
        if len(tokens) + self._most > limit:
            raise TrucError(
                f"{self._name} takes {limit} tokens. The prompt has {len(tokens)}, and a reply up "
                f"to {self._most}. Choose another model, or add ,tokens=N to the name."
            )
        return tuple(tokens)

    def _forward(self, tokens: Any, cache: Any, **more: Any) -> tuple[Array, Any]:
        """The logits of each row's next token, and the cache. A model makes one of its own kind."""
        if cache is None and self._rewinds:
            cache = transformers.DynamicCache()  # with no config, it keeps what is past a window
        given = torch.tensor(tokens, device=self._device)
        output = self._model(given, cache=cache, use_cache=True, logits_to_keep=1, **more)
        if "cache" not in output:  # as in RWKV, which would then forget the prompt
            raise TrucError(
                f"{self._name} has an architecture that keeps no cache. Serve it, and give its url."
            )
        return output.logits[:, -1].float().cpu().numpy(), output.cache

    def _after(self, tokens: Tokens) -> Array:
        """The logits of the next token."""
        cache, read, kept = self._cache, self._read, len(_shared(self._read, tokens[:-1]))
        self._cache, self._read = None, ()  # if it fails, no half of it is kept
        if not self._rewinds and read != tokens[:-1]:
            cache, kept = None, 0
        elif kept < len(read):
            cache.crop(kept - len(read))
        logits, self._cache = self._forward([tokens[kept:]], cache)
        self._read = tokens
        return logits[0]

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
        start, chances = self._encoded(question, thinks=False), np.ones(len(replies))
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
        asked = [self._encoded(question, thinks=True) for question in questions]
        alike = defaultdict(list)
        for row, tokens in enumerate(asked):
            alike[0 if self._pads else len(tokens)].append(row)
        for rows in alike.values():
            for first in range(0, len(rows), _BATCH):
                self._generate({r: asked[r] for r in rows[first : first + _BATCH]}, seeds, heard)

    def _generate(self, asked: dict[int, Tokens], seeds: Sequence[int], heard: Heard) -> None:
        rows, rngs = list(asked), {row: np.random.default_rng(seeds[row]) for row in asked}
        replies: dict[int, list[int]] = {row: [] for row in rows}
        cache, mask, tokens = self._begin(list(asked.values()))
        while rows:
            places = (mask.cumsum(1) - 1)[:, -len(tokens[0]) :]
            padding = {"attention_mask": mask, "position_ids": places} if self._pads else {}
            (logits, cache), going = self._forward(tokens, cache, **padding), []
            for place, row in enumerate(rows):
                reply, chances = replies[row], self._chances(logits[place])
                reply.append(int(rngs[row].choice(len(chances), p=chances)))
                ended = reply[-1] in self._ends
                if ended or len(reply) == self._most:
                    # Special tokens stay, since some models mark their thinking with them.
                    text = self._tokenizer.decode(reply[:-1] if ended else reply)
                    heard(row, Reply(text, "", not ended, len(asked[row]), len(reply)))
                else:
                    going.append(place)
            if 0 < len(going) < len(rows):
                cache.reorder_cache(torch.tensor(going, device=self._device))
            rows, mask = [rows[p] for p in going], torch.nn.functional.pad(mask, (0, 1), value=1)
            tokens, mask = [replies[row][-1:] for row in rows], mask[going]

    def _begin(self, asked: list[Tokens]) -> tuple[Any, torch.Tensor, list[list[int]]]:
        """A cache of what the prompts share, a mask, and the rest of each, padded on its left."""
        shared = _shared(*(tokens[:-1] for tokens in asked)) if self._rewinds else ()
        cache, longest = None, max(map(len, asked))
        if shared:
            self._after(shared)
            cache = copy.deepcopy(self._cache)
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

    def for_episode(self, episode: str) -> "Scoring":
        return self if episode == self._episode else Scoring(self._model, episode)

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
