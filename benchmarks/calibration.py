"""How much of an agent's exact exploitability a method finds, in single hands of `catalan`.

python benchmarks/calibration.py METHOD MINUTES AGENT NAME

It puts the result into the package under NAME, and `truc exploit` then prints it with each bound.
"""

import dataclasses
import json
import sys
from pathlib import Path

import truc_agents
from truc_agents.exploiters import bound
from truc_agents.policies.loading import checkpoint_of
from truc_env.machine import core_count

TABLE = Path(bound.__file__).with_name("calibration.json")


def main(method: str, minutes: float, agent: str, name: str) -> None:
    policy = truc_agents.load(agent, "catalan")
    exact = truc_agents.exploit(policy, episode="hand").exploitability
    found = truc_agents.exploit(policy, episode="hand", method=method, minutes=minutes)
    print(*found.curve, f"{found.exploitability / exact:.0%} of {exact:.4f}", sep="\n")
    low, high = (round(end, 4) for end in found.interval)
    figures = round(exact, 4), round(found.exploitability, 4), (low, high)
    network = checkpoint_of(policy) is not None
    new = bound.Calibration(method, name, network, "hand", minutes, core_count(), *figures)
    rows = [r for r in json.loads(TABLE.read_text()) if (r["method"], r["agent"]) != (method, name)]
    lines = ",\n".join(f" {json.dumps(row)}" for row in [*rows, dataclasses.asdict(new)])
    TABLE.write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]), *sys.argv[3:])
