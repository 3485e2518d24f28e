"""The calls of the envit, as one table. The engine, observations, text and the page all read it."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from truc_env.rules.options import Rules


class Call(NamedTuple):
    name: str
    points: int  # that it adds to the bet. With 0, the bet is for what the side ahead lacks
    option: str | None  # the rule option that says how often it may be made; else once

    def limit(self, rules: "Rules") -> int:
        return 1 if self.option is None else int(getattr(rules, self.option))


# Calls are made in this order, and any may be skipped. The last one ends the bidding.
LADDER = (
    Call("envit", 2, "envits"),
    Call("real-envit", 3, "real_envit"),
    Call("falta-envit", 0, None),
)
ENVITS = tuple(call.name for call in LADDER)
ENVIT_CALLS = len(LADDER)


def ladder(rules: "Rules") -> tuple[Call, ...]:
    """The calls that have an action under these rules, whether or not they can ever be made."""
    return LADDER if rules.envits else ()


def call_number(rules: "Rules", name: str) -> int:
    return [call.name for call in ladder(rules)].index(name)


def ladder_points(rules: "Rules") -> int:
    """What all the calls below the falta add up to."""
    return sum(call.points * call.limit(rules) for call in ladder(rules))
