"""What a fixed exploiter gains from a team's MLP, so that recipes can be compared for good.

git worktree add ../earlier bf43680
python benchmarks/yardstick.py ../earlier AGENT

It is that checkout's PPO, as a pair that starts from the agent and trains on single hands.
"""

import json
import sys
import tempfile
import zlib
from pathlib import Path

import truc_agents

SETTINGS = {"pull": 0.05, "entropy": 0.05, "final_entropy": 0.002, "sharpen": 3, "hands": 4096}
SETTINGS |= {"episode": "hand", "steps": 20_000_000, "matches": 0, "threads": 1, "seed": 777}
HANDS = 400_000
# The rule options that the earlier code knows.
OPTIONS = {"players", "ranks", "suits", "trumps", "stakes", "target", "reraise", "brink"}
OPTIONS |= {"face_down", "three_ties", "tie_lead", "split_draws", "open_partners", "max_hands"}


def write_format_1(agent: str, path: Path) -> None:
    from safetensors.numpy import save_file

    checkpoint = truc_agents.load(agent, "le-truc").checkpoint
    tensors, crc = dict(sorted(checkpoint.tensors.items())), 0
    for tensor in tensors.values():
        crc = zlib.crc32(tensor.tobytes(), crc)
    network = {"width": checkpoint.model.width, "depth": checkpoint.model.depth}
    rules = {name: value for name, value in checkpoint.rules.options().items() if name in OPTIONS}
    described = {"version": 1, "observation": 1, "rules": rules}
    described |= {"network": network, "training": {}, "crc32": crc}
    save_file(tensors, path, {"truc-rl checkpoint": json.dumps(described)})


def exploit(agent: Path) -> None:
    """This part runs with the earlier code."""
    run = truc_agents.train(
        out=agent.with_name("run"), opponent=agent, start_from=agent, rules="le-truc", **SETTINGS
    )
    duel = truc_agents.duel(run.checkpoint, agent, matches=HANDS, seed=778, episode="hand")
    print(json.dumps([duel.points_per_hand, *duel.points_interval]))


def main(earlier: str, agent: str) -> None:
    from measure import run

    with tempfile.TemporaryDirectory() as folder:
        write_format_1(agent, path := Path(folder, "agent.safetensors"))
        job = run([sys.executable, __file__, "--exploit", path], checkout=Path(earlier).resolve())
    print("{:.3f} points a hand ({:.3f} to {:.3f})".format(*job.result))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    exploit(Path(sys.argv[2])) if sys.argv[1] == "--exploit" else main(*sys.argv[1:])
