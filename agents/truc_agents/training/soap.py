"""SOAP (Vyas et al., arXiv 2409.11321): Adam, run in the eigenbasis of each layer's gradients.

Thermometer inputs are strongly correlated, so Adam alone crawls along the directions that tell
neighbouring cards apart. Torch has no such optimiser, and for layers this small it is cheap.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

_REFRESH = 40  # steps between new eigenbases
_SAMPLE = 4  # steps between the gradients that they are made from


class Soap(torch.optim.Optimizer):
    """The default optimiser: Adam, run in the eigenbasis of each layer's gradients.

    A weight and the bias that follows it are one matrix, whose state is kept with the weight.
    In self-play the target moves with the opponent and old gradients mislead, so the momentum is
    low. Without weight decay the weights grow, and units die.
    """

    # Torch wraps these to hide them from its compiler, which takes seconds to import.
    add_param_group = inspect.unwrap(torch.optim.Optimizer.add_param_group)
    state_dict = inspect.unwrap(torch.optim.Optimizer.state_dict)
    load_state_dict = inspect.unwrap(torch.optim.Optimizer.load_state_dict)

    def __init__(
        self,
        params: Any,
        lr: float = 0.025,
        betas: tuple[float, float] = (0.6, 0.99),
        weight_decay: float = 0.02,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            for layer in _layers([p for p in group["params"] if p.grad is not None]):
                gradient = torch.cat([_as_matrix(p.grad) for p in layer], dim=1)
                state = self.state[layer[0]]
                if not state:
                    state.update(_first_state(gradient))
                state["step"] += 1
                _follow(state, gradient, group["betas"][1])
                move = _direction(state, gradient, *group["betas"])
                parts = move.split([_as_matrix(p).shape[1] for p in layer], dim=1)
                for parameter, part in zip(layer, parts, strict=True):
                    parameter.mul_(1 - group["weight_decay"] * group["lr"])
                    parameter.sub_(part.reshape(parameter.shape), alpha=group["lr"])
        return loss


def _layers(parameters: Sequence[Tensor]) -> Iterator[Sequence[Tensor]]:
    at = 0
    while at < len(parameters):
        weight, *following = parameters[at : at + 2]
        has_bias = weight.ndim > 1 and following and following[0].shape == weight.shape[:1]
        count = 2 if has_bias else 1
        yield parameters[at : at + count]
        at += count


def _as_matrix(tensor: Any) -> Tensor:
    return tensor.reshape(len(tensor) if tensor.ndim else 1, -1)


def _first_state(gradient: Tensor) -> dict[str, Any]:
    state: dict[str, Any] = {"step": 0}
    state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    for side, size in zip(("left", "right"), gradient.shape, strict=True):
        state[side] = gradient.new_zeros(size, size)
        state[f"{side}_basis"] = torch.eye(size, dtype=gradient.dtype, device=gradient.device)
    return state


def _direction(state: dict[str, Any], gradient: Tensor, momentum: float, memory: float) -> Tensor:
    """Adam's step, with the gradient turned into the eigenbasis and the result turned back."""
    left, right, step = state["left_basis"], state["right_basis"], state["step"]
    turned = left.T @ gradient @ right
    state["mean"].lerp_(turned, 1 - momentum)
    square = state["square"].lerp_(turned.square_(), 1 - memory) + 1e-16
    filled = 1 - memory**step
    # Gradients that outgrow their second moments mean that the steps overshoot, and would soon
    # blow up. So the step shrinks, as in StableAdamW (Wortsman et al., 2023).
    excess = (turned.div_(square).mean() * filled).clamp_min(1)
    move = left @ square.rsqrt_().mul_(state["mean"]) @ right.T
    # An input that has never been on keeps its weights, whatever the rounding above.
    used = state["right"].diagonal() > 0
    return move.mul_(used * (filled**0.5 / (1 - momentum**step)) / excess)


def _follow(state: dict[str, Any], gradient: Tensor, memory: float) -> None:
    """Keep up a layer's covariances, and now and then turn its moments to their new basis."""
    step = state["step"]
    if step % _SAMPLE and step > _REFRESH:
        return
    state["left"].addmm_(gradient, gradient.T, beta=memory**_SAMPLE)
    state["right"].addmm_(gradient.T, gradient, beta=memory**_SAMPLE)
    if step % _REFRESH and step not in (1, 4, 16):
        return
    turns = []
    for side in ("left", "right"):
        covariance, basis = state[side], state[f"{side}_basis"]
        # A dead unit's entries would fade to denormal numbers, which are slow.
        covariance.masked_fill_(covariance.abs() < 1e-30, 0)
        fresh = torch.linalg.eigh(covariance.cpu().double())[1].to(basis.dtype).to(basis.device)
        turns.append(basis.T @ fresh)
        basis.copy_(fresh)
    state["mean"].copy_(turns[0].T @ state["mean"] @ turns[1])
    state["square"].copy_(turns[0].T.square() @ state["square"] @ turns[1].square())
