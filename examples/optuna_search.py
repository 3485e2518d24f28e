"""Search for settings with Optuna, which prunes a run whose exact exploitability falls behind.

pip install optuna
python examples/optuna_search.py
"""

import argparse
import tempfile

import optuna

import truc_agents

parser = argparse.ArgumentParser()
parser.add_argument("--trials", type=int, default=20)
parser.add_argument("--steps", type=int, default=1_000_000)
args = parser.parse_args()


def objective(trial):
    found = []

    def report(scalars):
        if "exploitability/hand" in scalars:  # it is measured at each of `checkpoint_steps`
            found.append(scalars["exploitability/hand"])
            trial.report(found[-1], scalars["decisions"] * 4 // args.steps)
            if trial.should_prune():
                raise optuna.TrialPruned

    with tempfile.TemporaryDirectory() as folder:
        truc_agents.train(
            rules="mini",
            episode="hand",
            steps=args.steps,
            hands=1024,
            learning_rate=trial.suggest_float("learning_rate", 1e-5, 0.05, log=True),
            pull=trial.suggest_float("pull", 0.1, 1),
            exploitability=True,
            checkpoint_steps=[args.steps // 4, args.steps // 2],
            checkpoint_seconds=3600,
            matches=0,
            callback=report,
            out=folder,
        )
    return found[-1]


sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(2)
study = optuna.create_study(sampler=sampler, pruner=pruner)
study.optimize(objective, args.trials)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"{len(pruned)} trials were pruned. The best has {study.best_value:.3f}: {study.best_params}")
