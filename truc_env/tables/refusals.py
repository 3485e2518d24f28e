"""Which actions the engine allows at a table, and the error for one that it refuses."""

from truc_env.engine import arrays
from truc_env.engine.legality import LEGAL, REASONS
from truc_env.engine.state import Array, ruleset
from truc_env.errors import IllegalMove
from truc_env.rules import Rules
from truc_env.rules.actions import action_names, seat_name
from truc_env.rules.constants import NONE
from truc_env.rules.customs import ENVITS
from truc_env.rules.kinds import action_count


def legal_actions(rules: Rules, tables: Array, row: int) -> list[int]:
    compiled = ruleset(rules)
    actions = range(action_count(rules))
    return [action for action in actions if arrays.refusal(compiled, tables, row, action) == LEGAL]


def attempt_at(rules: Rules, action: int, turned: int = NONE) -> str:
    """An action as a verb."""
    name = action_names(rules, turned)[action]
    return f"call {name}" if name in ENVITS else name.replace(":", " ")


def illegal_action(rules: Rules, tables: Array, row: int, action: int) -> IllegalMove:
    """The error for an action that the kernel refuses."""
    seat = int(tables["seat"][row])
    if seat == NONE:
        return IllegalMove("nobody can move: the game is over.")
    names = action_names(rules, int(tables["turned"][row]))
    exists = 0 <= action < len(names)
    attempt = (
        attempt_at(rules, action, int(tables["turned"][row])) if exists else f"take action {action}"
    )
    reason = REASONS[arrays.refusal(ruleset(rules), tables, row, action if exists else NONE)]
    legal = ", ".join(f"{a} ({names[a]})" for a in legal_actions(rules, tables, row))
    return IllegalMove(f"{seat_name(seat)} cannot {attempt}: {reason}. Legal actions: {legal}.")
