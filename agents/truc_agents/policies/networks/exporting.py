"""A trained agent as a plain torch module, and as ONNX, for programs that lack truc-rl."""

import functools
import logging
import warnings

import torch
from torch import Tensor, nn

from truc_agents.policies.abstraction import opening_fields
from truc_agents.policies.blunders import blunders
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.loading import Agent, Models, agent_name, checkpoint_of, load
from truc_agents.policies.networks.building import build, load_weights, model_class, seeded
from truc_agents.policies.slots import folds_idly
from truc_agents.work.extras import needing
from truc_agents.work.wording import one_line
from truc_env.errors import TrucError, seed_sequence
from truc_env.rules import RulesLike
from truc_env.rules.actions import action_count, actions_of
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, NONE
from truc_env.views.observation import layout


class Exported(nn.Module):
    """Maps `observations` (float32[n, inputs]) and `masks` (bool[n, actions]) to probabilities by
    action. The network inside gives logits by slot, which are not the actions."""

    def __init__(self, network: nn.Module, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.network, self.rules, self._model = network, checkpoint.rules, checkpoint.model
        self._single_hands, self._layout = checkpoint.episode == "hand", layout(self.rules)
        self._actions, self._folds_idly = actions_of(self.rules), folds_idly(self.rules)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        observations, masks, actions = observations.float(), masks.bool(), self._actions
        shown = self._at_opening_score(observations) if self._single_hands else observations
        logits = self._model.sharpen * self.network(shown)
        if self._model.guarded:
            field = functools.cache(functools.partial(self._field, observations))
            in_match = (field("score").sum(1, keepdim=True) > 0) | (not self._single_hands)
            logits = logits.masked_fill(blunders(self.rules, field, torch) & in_match, -1e29)
        hand = self._field(observations, "hand")
        # A kind's slot is the first place in the hand that holds it.
        kinds = torch.arange(len(actions.face_up), device=hand.device)
        places = ((hand[:, None] != NONE) & (hand[:, None] < kinds[:, None])).sum(2).clamp(max=2)
        parts = [logits[:, :FIRST_CARD], logits.gather(1, FIRST_CARD + places)]
        if actions.face_down:
            parts.append(logits.gather(1, FIRST_CARD + hand.shape[1] + places))
        parts.append(logits[:, logits.shape[1] - len(actions.side) :])
        folds = masks[:, ACCEPT]
        if self._folds_idly:
            trick, opener = (self._field(observations, name) for name in ("trick", "envit_seat"))
            folds = folds | (trick == 0) & (opener == NONE)
        masks = torch.cat([masks[:, FOLD, None] & folds[:, None], masks[:, FOLD + 1 :]], 1)
        return torch.cat(parts, 1).masked_fill(~masks, -1e30).softmax(1) * masks

    def _field(self, observations: Tensor, name: str) -> Tensor:
        field = self._layout.fields[name]
        cells = observations[:, self._layout.columns[name]]
        if not field.size:
            return torch.full((cells.shape[0], *field.shape), field.first - 1, device=cells.device)
        cells = cells.reshape(-1, *field.shape, field.width)
        if field.code == "one-hot":
            cells = cells * torch.arange(1, field.width + 1, device=cells.device)
        return cells.sum(-1).long() + field.first - 1

    def _at_opening_score(self, observations: Tensor) -> Tensor:
        changed = opening_fields(self.rules, lambda name: self._field(observations, name), torch)
        parts = []
        for name, field in self._layout.fields.items():
            part = observations[:, self._layout.columns[name]]
            if name in changed and field.size:
                values = field.first + torch.arange(field.width, device=part.device)
                cells = changed[name].long()[..., None]
                part = (cells == values if field.code == "one-hot" else cells >= values).flatten(1)
            parts.append(part.float())
        later = self._field(observations, "score").sum(1, keepdim=True) > 0
        return torch.where(later, torch.cat(parts, 1), observations)


def export(agent: Agent, rules: RulesLike | None = None, *, model: Models = None) -> Exported:
    """A trained agent as a `torch.nn.Module` from observations and masks to probabilities by
    action. It has no critic and no optimiser."""
    loaded = load(agent, rules, model=model)
    if (checkpoint := checkpoint_of(loaded)) is None:
        raise TrucError(f"only a trained network can be exported, and {agent_name(agent)} is none.")
    stored = checkpoint.model
    with seeded(seed_sequence(0)):
        kind = model_class(getattr(loaded, "model", "mlp"))
        network = build(kind, checkpoint.rules, stored.width, stored.depth)
    load_weights(network, checkpoint.group("policy"))
    return Exported(network, checkpoint).eval()


def as_onnx(module: Exported) -> bytes:
    """It takes a batch of any size."""
    needing("onnx", "onnxscript")
    rules, rows = module.rules, {0: torch.export.Dim("rows")}
    example = (
        torch.zeros(2, layout(rules).size),
        torch.ones(2, action_count(rules), dtype=torch.bool),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists operators that it skips
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                example,
                input_names=["observations", "masks"],
                output_names=["probabilities"],
                dynamic_shapes=(rows, rows),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = one_line(str(error.__cause__ or error))
        raise TrucError(f"torch cannot write this network as ONNX: {cause}") from None
    assert program is not None
    return bytes(program.model_proto.SerializeToString())
