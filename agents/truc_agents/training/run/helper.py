"""One of the ranks that a run starts for itself."""

import sys
from pathlib import Path

from truc_agents.processes import Parent
from truc_agents.training.run.local import joined_here
from truc_agents.training.run.loop import take_part
from truc_agents.training.run.ranks import LostRank, Ranks
from truc_env.errors import TrucError


def main() -> None:
    parent = Parent()
    parent.send("ready")
    if (orders := parent.receive()) is None:
        return
    ranks = Ranks(**orders["ranks"])
    try:
        with joined_here(ranks, Path(orders["store"])):
            take_part(ranks, None, {}, False, None)
    except LostRank:
        pass  # the first rank says why
    except TrucError as error:
        sys.exit(f"rank {ranks.rank}: {error}")


if __name__ == "__main__":
    main()
