"""Rules and a score as OpenSpiel's game parameters, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from truc_env.errors import TrucError, check_choice
from truc_env.rules import OPTIONS, Rules
from truc_env.tables.tables import check_score

_NUMBERS = ("players", "target")
# OpenSpiel fixes each parameter's type, and fills in those that are not given. So 0 and "" stand
# for "as in `rules`", and a flag is the text "yes" or "no". Lists are as in "1 2 3".
DEFAULTS = {"rules": "catalan", "score": "0 0"} | {
    option: 0 if option in _NUMBERS else "" for option in OPTIONS if option != "max_hands"
}


def to_parameters(rules: Rules, score: Sequence[int]) -> dict[str, Any]:
    """Parameters that name no file, and that OpenSpiel reads back from its own text."""
    base, changes = rules.nearest_preset()
    changes.pop("max_hands", None)
    return {
        **DEFAULTS,
        **{name: _spell(value) for name, value in changes.items()},
        **{name: getattr(rules, name) for name in _NUMBERS},
        "rules": base,
        "score": "{} {}".format(*check_score(rules, score)),
    }


def from_parameters(parameters: Mapping[str, Any]) -> tuple[Rules, tuple[int, int]]:
    given = DEFAULTS | {check_choice("parameter", n, DEFAULTS): v for n, v in parameters.items()}
    base, score = str(given.pop("rules")), _read("score", given.pop("score"))
    options = {name: _read(name, value) for name, value in given.items() if value != DEFAULTS[name]}
    rules = Rules.load(base, **options)
    return rules, check_score(rules, score)


def _spell(value: Any) -> str:
    """The brackets stop OpenSpiel from reading "3" or "True" back as another type."""
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    return f"[{' '.join(map(str, value if isinstance(value, list) else [value]))}]"


def _read(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    words = value.strip("[]").split()
    try:
        if name in ("stakes", "score"):
            return [int(word) for word in words]
        if name in ("envits", "signals", "catch"):
            return float(" ".join(words))
    except ValueError:
        raise TrucError(
            f"{name} must be {'a number' if name == 'catch' else 'whole numbers'}, not {value!r}."
        ) from None
    if name == "trumps" and " ".join(words).lower() not in ("none", "turned"):
        return words
    return " ".join(words)
