"""Train TorchRL's PPO against `caller`, on the native vector environment.

pip install ".[torchrl]"
python examples/torchrl_ppo.py
"""

import argparse

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import truc_agents

TABLES, STEPS = 256, 16


def train(steps):
    torch.manual_seed(0)
    tables = gymnasium.make_vec(
        "truc_env:truc/Truc-v0",
        TABLES,
        episode="hand",
        opponent="caller",
        autoreset_mode="SameStep",
    )
    size, actions = (
        tables.single_observation_space.shape[0],
        tables.single_action_space.n,
    )
    # TorchRL takes the mask from the infos. It cannot read the final observations of a Dict.
    env = GymWrapper(tables, categorical_action_encoding=True)
    env.set_seed(0)
    network = MLP(size, int(actions), num_cells=[64, 64])
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=lambda logits, mask: MaskedCategorical(logits, mask=mask.bool()),
        return_log_prob=True,
        default_interaction_type="random",
    )
    critic = ValueOperator(MLP(size, 1, num_cells=[64, 64]), in_keys=["observation"])
    advantage = GAE(gamma=1.0, lmbda=0.95, value_network=critic)
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
    optimiser = torch.optim.Adam(loss.parameters(), 2e-3)
    for _ in range(max(steps // (TABLES * STEPS), 1)):
        with torch.no_grad():
            batch = advantage(env.rollout(STEPS, actor, break_when_any_done=False)).reshape(-1)
        for rows in torch.randperm(len(batch)).split(512):
            losses = loss(batch[rows])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000)
    network = train(parser.parse_args().steps)

    def probabilities(observations, masks):
        logits = network(torch.from_numpy(observations))
        return MaskedCategorical(logits, mask=torch.from_numpy(masks)).probs

    result = truc_agents.duel(truc_agents.as_policy(probabilities), "random", episode="hand")
    print(
        "points a hand against random: {:.3f} ({:.3f} to {:.3f})".format(
            result.points_per_hand, *result.points_interval
        )
    )
