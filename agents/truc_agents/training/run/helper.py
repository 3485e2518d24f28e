"""One of the ranks that a run starts for itself."""

import mmap
from multiprocessing.connection import Connection

from truc_agents.work.processes import Parent
from truc_env.errors import TrucError


def main() -> None:
    parent = Parent()  # first, so that a run that is refused does not wait for torch to load
    from truc_agents.training.run.loop import take_part
    from truc_agents.training.run.piped import PipedRanks
    from truc_agents.training.run.ranks import LostRank

    if (orders := parent.receive()) is None:
        return
    (pipe, file), *place = orders
    ranks = PipedRanks(*place, pipes=[Connection(pipe)], memory=mmap.mmap(file, 0))
    parent.send("ready")
    try:
        take_part(ranks, None, {}, False, None)
    except LostRank:
        pass  # the first rank says why
    except TrucError as error:
        parent.send(str(error))


if __name__ == "__main__":
    main()
