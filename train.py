"""The same as `truc train`."""

import sys

from truc_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
