"""One of the ranks that a run starts for itself."""

from contextlib import suppress

from truc_agents.training.run.loop import take_part
from truc_agents.training.run.ranks import LostRank, joined_locally
from truc_agents.work.processes import Parent
from truc_env.errors import TrucError


def main() -> None:
    parent = Parent()
    parent.send("ready")
    try:
        with suppress(LostRank), joined_locally(*parent.receive()) as ranks:  # the first says why
            take_part(ranks, None, {}, False, None)
    except TrucError as error:
        parent.send(str(error))


if __name__ == "__main__":
    main()
