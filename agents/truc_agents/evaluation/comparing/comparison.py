"""Comparing recipes: which runs that takes, and what they add up to."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from truc_agents.evaluation.comparing import benchmark as standard
from truc_agents.evaluation.comparing import recipes as reading
from truc_agents.evaluation.comparing.clusters import cluster
from truc_agents.evaluation.comparing.pool import Job, run_trials
from truc_agents.evaluation.comparing.recipes import MAX_RECIPES, Recipe
from truc_agents.evaluation.comparing.results import (
    Comparison,
    Group,
    Pair,
    Point,
    Trial,
    can_rank,
    difference,
    interquartile_mean,
    over_seeds,
    probability_of_improvement,
)
from truc_agents.evaluation.comparing.trial import BLUFF_MEASURES, Measure, logging_for
from truc_agents.evaluation.duels import duel
from truc_agents.policies.loading import distinct, load
from truc_agents.training.run.assembly import assemble
from truc_agents.training.run.folder import RUNS
from truc_agents.training.run.planning import named_code
from truc_agents.training.run.ranks import Ranks
from truc_agents.training.run.resolving import blaming, overridden, resolve
from truc_agents.training.run.settings import CODE
from truc_agents.work.folders import read_json, refuse_changes, work_folder
from truc_env.errors import TrucError, check_int, quoted
from truc_env.rules import Rules
from truc_env.system.files import PathLike, user_path
from truc_env.system.machine import usable_threads

_OLDER_MANIFEST = "comparison.json"
SEEDS, MAX_SEEDS = 3, 1000
MATCHES = 10_000


def compare(
    sources: PathLike | Sequence[PathLike] = (),
    seeds: int | None = None,
    out: PathLike | None = None,
    *,
    benchmark: bool = False,
    matches: int = MATCHES,
    threads: int = 0,
    executor: Any = None,
    progress: Callable[[float, str], None] | None = None,
    **settings: Any,
) -> Comparison:
    """Train some recipes over `seeds`, and compare them by exploitability.

    `sources` are configs, in which a list varies a setting, and finished runs. `settings` go to
    every config. `benchmark` adds its baselines, and decides the games and the budget. `out` gets
    the runs, a page, a table and figures, and the same call goes on there after a stop.

    The runs go to a process for each core, or to `executor`: any of `concurrent.futures` or of
    submitit whose workers see `out`, or "ray", "ray:ADDRESS" or "slurm".
    """
    sources = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    overrides, folder = overridden({}, settings), user_path(out or RUNS / "compare")
    least = standard.SEEDS if benchmark else 1
    seeds = None if seeds is None else check_int("seeds", seeds, least, MAX_SEEDS)
    matches = check_int("matches", matches, 2, 10**9)
    processes = usable_threads(check_int("threads", threads, 0, 1024))
    if executor is not None and threads:
        raise TrucError("threads is for the local pool. An executor has its own count of workers.")
    if not (isinstance(executor, str | None) or hasattr(executor, "submit")):
        raise TrucError(f"an executor needs the method submit, and {quoted(executor)} has none.")
    recipes = _recipes(sources, overrides, benchmark)
    steps = _exploiter_steps(recipes, overrides)
    planned = [list(_jobs(recipe, seeds, overrides, folder, steps)) for recipe in recipes]
    tell = progress or (lambda done, text: None)

    with ExitStack() as stack:
        stack.enter_context(work_folder(folder, "comparison", {}, _is_older))  # runs have the bases
        if isinstance(executor, str):
            executor = stack.enter_context(cluster(executor, folder))
        # A seed of every recipe comes first, so that a fault in any shows early.
        jobs = [job for turn in itertools.zip_longest(*planned) for job in turn if job]
        for job, found in zip(jobs, run_trials(jobs, processes, executor, tell), strict=True):
            curve = [Point(*point) for point in found["curve"]]
            job["trial"] = Trial(job["seed"], job["folder"], curve, found["bluffs"])
        games = list(dict.fromkeys(recipe.game for recipe in recipes))
        entries = [(_group(*each), *each) for each in zip(recipes, planned, strict=True)]
        entries.sort(key=lambda entry: (games.index(entry[0].game), entry[0].mean))
        tell(1, "head to head")
        pairs = [
            _pair(a, b, matches, can_rank(a[0], steps))
            for a, b in itertools.combinations(entries, 2)
            if a[0].game == b[0].game
        ]
        version = standard.VERSION if benchmark else None
        return Comparison([each[0] for each in entries], pairs, folder, matches, steps, version)


def _recipes(
    sources: Sequence[PathLike], overrides: Mapping[str, Any], benchmark: bool
) -> list[Recipe]:
    configs, runs = reading.sort_sources(sources)
    if benchmark and runs:
        raise TrucError(f"the benchmark trains its own runs. Name a config, not {runs[0]}.")
    if not (sources or benchmark):
        raise TrucError("name some configs or runs to compare, or ask for the benchmark.")
    if benchmark:
        recipes = standard.recipes(configs, overrides)
    else:
        recipes = [recipe for file in configs for recipe in reading.of_config(file, overrides)]
        recipes += reading.of_runs(runs)
        owned = {name for recipe in recipes for name in named_code(recipe.config)}
        for name in sorted(() if configs else overrides.keys() - owned - {"exploiter_steps"}):
            raise TrucError(f"{name} is for configs, and these are all finished runs.")
    if len(recipes) > MAX_RECIPES:
        raise TrucError(f"these are {len(recipes)} recipes, and the most is {MAX_RECIPES}.")
    for game in {recipe.game for recipe in recipes}:
        rivals = [recipe for recipe in recipes if recipe.game == game]
        for recipe, name in zip(rivals, distinct([each.name for each in rivals]), strict=True):
            recipe.name = name
    return recipes


def _exploiter_steps(recipes: Sequence[Recipe], overrides: Mapping[str, Any]) -> int | None:
    """Bounds compare only if one exploiter finds them all. None if every figure is exact."""
    asked = {recipe.given.get("exploiter_steps") for recipe in recipes}
    asked = {overrides["exploiter_steps"]} if "exploiter_steps" in overrides else asked - {None}
    if all(Measure.of(recipe.config.rules, recipe.config.episode).exact for recipe in recipes):
        if asked:
            raise TrucError("exploiter_steps is for games where exploitability cannot be exact.")
        return None
    if len(asked) > 1:
        raise TrucError("the configs differ in exploiter_steps, so their bounds would not compare.")
    return resolve(None, {"exploiter_steps": next(iter(asked), None)}).log.exploiter_steps


def _jobs(
    recipe: Recipe, seeds: int | None, overrides: Mapping[str, Any], out: Path, steps: int | None
) -> Iterator[Job]:
    """The runs that are there, and then the first seeds that are not."""
    own = overrides.get("model") if "model" in recipe.config.users_code() else None
    model = own if recipe.runs else recipe.given.get("model")
    job: Job = {"kept": out / "measured", "exploiter_steps": steps, "model": model}

    def for_seed(seed: int, folder: Path, settings: dict[str, Any] | None) -> Job:
        name = f"{recipe.name}, seed {seed}"
        return job | {"name": name, "seed": seed, "folder": folder, "settings": settings}

    for seed, run in sorted(recipe.runs.items()):
        load(run, recipe.config.rules, model=model, strict=False)
        yield for_seed(seed, run, None)
    missing = ((seeds if recipe.whole else None) or len(recipe.runs) or SEEDS) - len(recipe.runs)
    if missing < 0:
        raise TrucError(f"{recipe.name} has {len(recipe.runs)} runs, which is more than the seeds.")
    if not missing:
        return
    given = reading.train_like(recipe, overrides) if recipe.runs else recipe.given
    given = logging_for(recipe.config) | given
    if not recipe.config.log.exploitability:
        given.pop("exploiter_steps", None)
    if isinstance(given.get("rules"), Rules):
        given["rules"] = given["rules"].options()
    job["basis"] = recipe.basis = _checked_basis(recipe, given)
    first = min(recipe.runs, default=recipe.config.seed)
    free = (seed for seed in itertools.count(first) if seed not in recipe.runs)
    for seed in itertools.islice(free, missing):
        yield for_seed(seed, out / "runs" / recipe.folder / f"seed-{seed}", given | {"seed": seed})


def _checked_basis(recipe: Recipe, given: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse now what a run would refuse, and more seeds with other code than the first had."""
    config = recipe.config.model_copy(update={"log": type(recipe.config.log)()})
    with blaming(recipe.name), reading.basis_now(config, given) as basis:
        assemble(config, {name: given[name] for name in given.keys() & CODE}, None, Ranks())
    if recipe.basis:
        refuse_changes(min(recipe.runs.values()), recipe.basis, basis)
    elif recipe.runs and basis:
        raise TrucError(
            f"the runs of {recipe.name} are too old to tell if their {min(basis)} is still the "
            "same, so more seeds cannot join them. Name their config, to train all seeds anew."
        )
    return basis


def _is_older(folder: Path) -> bool:
    manifest = folder / _OLDER_MANIFEST
    return manifest.exists() and bool(read_json(manifest, "comparison", 1))


def _finals(jobs: Sequence[Job]) -> list[float]:
    return [job["trial"].curve[-1].exploitability for job in jobs]


def _group(recipe: Recipe, jobs: Sequence[Job]) -> Group:
    rules, runs = recipe.config.rules, [job["trial"] for job in jobs]
    measure = Measure.of(rules, recipe.config.episode)
    final = over_seeds(_finals(jobs), 0)
    bluffs = {n: over_seeds([run.bluffs[n] for run in runs], 0, 1) for n in BLUFF_MEASURES}
    figures = len(runs), final.mean, final.interval, measure.exact, measure.episode
    return Group(
        recipe.name, recipe.game, *figures, bluffs, runs, rules, interquartile_mean(_finals(jobs))
    )


def _pair(
    a: tuple[Group, Recipe, list[Job]],
    b: tuple[Group, Recipe, list[Job]],
    matches: int,
    ranks: bool,
) -> Pair:
    """Each run meets one of the other recipe, so that the results are independent."""
    rules, episode, results = a[0].rules, a[1].config.episode, []
    for seed, both in enumerate(zip(a[2], b[2], strict=False)):
        first, second = (
            load(job["folder"], rules, model=job["model"], strict=False) for job in both
        )
        won = duel(first, second, rules, matches, seed, episode=episode)
        results.append(won.points_per_hand if episode == "hand" else won.win_rate)
    gap = difference(_finals(a[2]), _finals(b[2]))
    improvement = probability_of_improvement(_finals(a[2]), _finals(b[2])) if ranks else None
    met = over_seeds(results, *([] if episode == "hand" else [0, 1]))
    return Pair(
        a[0].game, a[0].name, b[0].name, gap, ranks and gap.interval[0] > 0, met, improvement
    )
