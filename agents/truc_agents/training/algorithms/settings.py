"""The `Settings` of the built-in algorithms. They stand apart so that help needs no torch.

A field with no description is one of the run's own, to which the algorithm gives another default.
Those defaults are as `configs/tuning` chose them.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from truc_agents.policies.checkpoint import MAX_SHARPEN


class Section(BaseModel):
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


class PpoSection(Section):
    hands: int = Field(
        default=8192, ge=64, le=1_000_000, description="hands played for each update"
    )
    growing: bool = Field(
        default=False, description="start with 512 hands, and grow; off if you set `hands`"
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
    by_stake: bool = Field(default=False, description="divide each advantage by what is at stake")
    pull: float = Field(
        default=0.7,
        ge=0,
        le=100,
        description="KL penalty: weight of the KL to the recent average policy",
    )
    entropy: float = Field(default=0.06, ge=0, le=100, description="weight of the entropy at first")
    final_entropy: float = Field(
        default=0.015, ge=0, le=100, description="weight of the entropy at the end"
    )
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
    looking: float = Field(
        default=0,
        ge=0,
        le=100,
        description="if not 0, that side sees its partners' cards; the higher, the cheaper",
    )
    blind_barrier: bool = Field(
        default=False, description="its barrier acts before it looks, so rare moves can be signals"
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

    @property
    def spars_with_pair(self) -> bool:
        return bool(self.sparring and self.looking)


class PpoSettings(PpoSection):
    """The section's own defaults are what a stored run had, if it is older than a setting."""

    growing: bool = True
    learning_rate: float = 0.012
    by_stake: bool = True
    critic_width: int = 128
    extra_loss: str | None = None


class _Memories(Section):
    memory: int = Field(
        default=500_000, ge=100, le=10**9, description="decisions that a reservoir keeps"
    )
    replay_steps: int = Field(
        default=6, ge=1, le=100_000, description="each network's gradient steps in an update"
    )
    replay_batch: int = Field(
        default=1024, ge=16, le=1_000_000, description="decisions from memory in each"
    )


class _Nfsp(_Memories):
    anticipation: float = Field(
        default=0.5, ge=0.001, le=1, description="share of hands played by the best response"
    )
    exploration: float = Field(
        default=0.06, ge=0, le=1, description="its share of random moves, which falls to 0"
    )


class _DeepCfr(_Memories):
    afresh: bool = Field(
        default=False, description="learn the regrets anew in each update, in ten times the steps"
    )
    even_average: bool = Field(default=False, description="the agent weighs all iterations alike")


class Replay(_DeepCfr, _Nfsp):
    """The section of a config that those two share."""


class NfspSettings(_Nfsp):
    hands: int = 1024
    learning_rate: float = 0.008
    memory: int = 200_000


class DeepCfrSettings(_DeepCfr):
    hands: int = 192
    learning_rate: float = 0.025


class PsroSettings(Section):
    hands: int = 1024
    learning_rate: float = 0.004
    critic_width: int = 128
    oracle_updates: int = Field(default=10, ge=1, description="updates for each best response")
    oracle_entropy: float = Field(default=0.1, ge=0, description="weight of its entropy")
    solver_steps: int = Field(
        default=200, ge=1, description="of Hedge on the payoffs, to find the mixture"
    )


class RnadSettings(Section):
    hands: int = 1024
    learning_rate: float = 0.025
    critic_width: int = 128
    eta: float = Field(default=0.1, gt=0, description="weight of the pull in the rewards")
    iteration_updates: int = Field(
        default=200, ge=1, description="updates until the regularisation policy is replaced"
    )
    threshold: float = Field(default=2, gt=0, description="NeuRD's limit on a logit")
    target_rate: float = Field(
        default=0.05, gt=0, le=1, description="how fast the target network follows"
    )


BUILT_IN: dict[str, type[BaseModel]] = {
    "ppo": PpoSettings,
    "nfsp": NfspSettings,
    "deep-cfr": DeepCfrSettings,
    "psro": PsroSettings,
    "rnad": RnadSettings,
}
