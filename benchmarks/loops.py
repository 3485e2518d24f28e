"""The timed loops of `speed.py`. Each runs in a process of its own, and prints a number.

python benchmarks/loops.py batch catalan 4096
"""

import json
import sys
import tempfile
import time

import numpy as np

SECONDS = 3


def rate(work):
    """What `work` does in a second, in its quieter rounds. It gives (count, seconds)."""
    work()  # compiles
    rates, end = [], time.perf_counter() + SECONDS
    while len(rates) < 3 or time.perf_counter() < end:
        count, seconds = work()
        rates.append(count / seconds)
    return float(np.quantile(rates, 0.9))


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start


def pick(mask, rng):
    return (rng.random(mask.shape, np.float32) + mask).argmax(axis=-1)


def aec(name):
    import pettingzoo

    import truc_env  # noqa: F401 (registers it)

    env, rng = pettingzoo.make("aec", name), np.random.default_rng(0)
    env.reset(seed=0)

    def episodes():
        decisions = 0
        while decisions < 1000:
            env.reset()
            for _ in env.agent_iter():
                seen, _, ended, cut, _ = env.last()
                legal = seen["action_mask"].nonzero()[0]
                env.step(None if ended or cut else int(legal[int(rng.random() * len(legal))]))
                decisions += not (ended or cut)
        return decisions

    return rate(lambda: timed(episodes))


def batch(rules, tables, threads=1, compact=0):
    """The step with observations and masks. Drawing actions is not timed, here or in Pgx."""
    from truc_env import BatchEnv

    options = {"compact": True} if compact else {}  # an older checkout has no such option
    env, rng = BatchEnv(tables, rules, seed=0, threads=threads, **options), np.random.default_rng(0)
    mask = env.reset().views.mask

    def step(actions):
        views = env.step(actions).views
        return views.compact_observation if compact else views.observation, views.mask

    def work():
        nonlocal mask
        (_, mask), seconds = timed(step, pick(mask, rng))
        return tables, seconds

    return rate(work)


def pgx_leduc(tables):
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make("leduc_holdem"), np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.PRNGKey(0), tables))

    def work():
        nonlocal state
        keys = jax.random.split(jax.random.PRNGKey(rng.integers(2**31)), tables)
        actions = jax.numpy.asarray(pick(np.asarray(state.legal_action_mask), rng))
        jax.block_until_ready((keys, actions))
        state, seconds = timed(lambda: jax.block_until_ready(step(state, actions, keys)))
        return tables, seconds

    return rate(work)


def envpool_leduc(tables):
    """A call that only starts a finished game again makes no decision."""
    import envpool

    env = envpool.make("LeducHoldem-v1", "gymnasium", num_envs=tables, num_threads=1, seed=0)
    rng, (_, info), over = np.random.default_rng(0), env.reset(), np.zeros(tables, bool)

    def work():
        nonlocal info, over
        decisions = int((~over).sum())
        (_, _, over, _, info), seconds = timed(env.step, pick(info["legal_action_mask"], rng))
        return decisions, seconds

    return rate(work)


def rlcard_leduc():
    import rlcard

    env, rng = rlcard.make("leduc-holdem", {"seed": 0}), np.random.default_rng(0)

    def episodes():
        before = env.timestep
        for _ in range(300):
            state, _ = env.reset()
            while not env.is_over():
                legal = list(state["legal_actions"])
                state, _ = env.step(legal[int(rng.random() * len(legal))])
        return env.timestep - before

    return rate(lambda: timed(episodes))


def openspiel_leduc():
    import pyspiel

    game, rng = pyspiel.load_game("leduc_poker"), np.random.default_rng(0)

    def episodes():
        decisions = 0
        for _ in range(300):
            state = game.new_initial_state()
            while not state.is_terminal():
                if not state.is_chance_node():
                    state.information_state_tensor()
                    decisions += 1
                legal = state.legal_actions()
                state.apply_action(legal[int(rng.random() * len(legal))])
        return decisions

    return rate(lambda: timed(episodes))


def training(steps, model=None):
    """From the first weights, when the networks are at their least sparse, and so slowest."""
    from torch import nn

    import truc_agents

    class Dense(nn.Module):
        """A user's MLP of the default size, which the sparse kernels leave alone."""

        def __init__(self, inputs, outputs):
            super().__init__()
            sizes = (inputs, 128), (128, 128), (128, outputs)
            self.first, self.second, self.last = (nn.Linear(*size) for size in sizes)

        def forward(self, observations):
            return self.last(self.second(self.first(observations).relu()).relu())

    settings = {"model": Dense} if model == "dense" else {}
    with tempfile.TemporaryDirectory() as folder:
        run = truc_agents.train(out=folder, steps=steps, matches=0, **settings)
    return run.decisions / run.seconds


def maskable_ppo(batched):
    """Networks, batch and epochs as in our defaults. Its opponent is the cheapest one, `random`."""
    import gymnasium
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.env_util import make_vec_env

    from truc_agents.training.run.settings import Config
    from truc_env.sb3 import TrucVecEnv

    config, decisions_a_hand = Config(), 5
    size, layers = (
        config.ppo.hands * decisions_a_hand,
        [config.network.width] * config.network.depth,
    )
    if batched:
        env = TrucVecEnv(512)
    else:
        env = make_vec_env(lambda: gymnasium.make("truc_env:truc/Truc-v0"), 64)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=size // env.num_envs,
        batch_size=size // config.ppo.minibatches,
        n_epochs=config.ppo.epochs,
        policy_kwargs={"net_arch": layers, "activation_fn": torch.nn.ReLU},
        device="cpu",
    )
    if not batched:  # one round takes many seconds
        return size / timed(model.learn, size)[1]
    return rate(lambda: (size, timed(model.learn, size)[1]))


def solver(ranks):
    import truc_agents

    def solve():
        with tempfile.TemporaryDirectory() as folder:
            truc_agents.solve("mini", "hand", out=folder, ranks=ranks)

    return 1 / rate(lambda: (1, timed(solve)[1]))


def cfr_plus(ranks, limit):
    """Seconds of iterating until 0.001 or the `limit`, and whether it got there.

    Building its tables and measuring the exploitability are not timed.
    """
    import pyspiel

    from truc_env import openspiel

    game = pyspiel.load_game(f"cached_tree(game={openspiel.load_game('mini', ranks=ranks)})")
    cfr, seconds = pyspiel.CFRPlusSolver(game), 0.0
    while seconds < limit:
        for _ in range(10):
            seconds += timed(cfr.evaluate_and_update_policy)[1]
        if pyspiel.exploitability(game, cfr.average_policy()) <= 0.001:
            return seconds, True
    return seconds, False


def duel(matches):
    import truc_agents

    truc_agents.duel("honest", "bluffer", matches=2)
    return matches / timed(truc_agents.duel, "honest", "bluffer", matches=matches)[1]


if __name__ == "__main__":
    name, *words = sys.argv[1:]
    print(json.dumps(globals()[name](*(int(w) if w.isdigit() else w for w in words))))
