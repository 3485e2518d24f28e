"""The benchmark: fixed games, budgets and baselines. Any change to these needs a new VERSION.

Each TOML file here is a baseline, as `configs/tuning` chose it. A test holds them to their first
settings, so a default that changes must be pinned here.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from truc_agents.evaluation.comparing.recipes import Recipe, of_config
from truc_env.errors import TrucError, check_choice
from truc_env.rules import OPTIONS

VERSION = 2
DECISIONS = {"mini": 1_000_000, "catalan": 3_000_000, "mini-teams": 2_000_000}
SEEDS = 3  # at least
BASELINES = ("default", "ppo", "league", "nfsp", "deep-cfr", "psro", "rnad")
_FIXED = {*OPTIONS, "episode", "steps", "minutes", "seed", "exploiter_steps", "checkpoint_steps"}
_FIXED |= {"opponent", "start_from"}


def recipes(configs: Sequence[Path], overrides: Mapping[str, Any]) -> list[Recipe]:
    """The baselines, and the user's configs under the same terms. `rules` picks one game.

    Other overrides go to the user's configs alone.
    """
    own = dict(overrides)
    games = [check_choice("game", own.pop("rules"), DECISIONS)] if "rules" in own else DECISIONS
    if own and not configs:
        raise TrucError(f"the benchmark's baselines are fixed, so {min(own)} needs a config.")
    for file in configs:
        for recipe in of_config(file, own):
            for name in sorted(recipe.given.keys() & {"rules", *_FIXED}):
                raise TrucError(f"the benchmark decides {name}, so leave it out of {file}.")
    found = []
    for game in games:
        terms = {"rules": game, "episode": "hand", "steps": DECISIONS[game]}
        for name in BASELINES:
            found += of_config(Path(__file__).with_name(f"{name}.toml"), terms)
        found += [recipe for file in configs for recipe in of_config(file, own | terms)]
    return found
