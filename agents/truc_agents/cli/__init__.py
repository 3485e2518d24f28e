"""The `truc` command. Each subcommand is a module with `arguments(parser)` and `run(args)`."""

import argparse
import atexit
import contextlib
import difflib
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

__all__ = ["main"]

# Only the command that is run is imported, so that help comes at once.
COMMANDS = {
    "train": "train an agent by self-play",
    "compare": "train recipes over several seeds, and compare them",
    "eval": "play two agents against each other, on duplicate deals",
    "tournament": "play all pairs of some agents, and rate them",
    "crossplay": "partner team agents with each other, to see what they share",
    "exploit": "measure what a best response wins from an agent",
    "solve": "compute an equilibrium, for two players or a small game of teams",
    "ask": "show what each move is worth at a position",
    "review": "judge every decision in a file of records",
    "bluffs": "measure how an agent, or the players in a file of records, bluff",
    "quiz": "ask an agent a fixed set of positions, and price its answers",
    "positions": "write positions with exact move values, to train a language model on",
    "play": "play a match in the terminal",
    "serve": "play, review and explore in a browser",
    "replay": "check a file of records against the rules, or show a hand",
    "export": "write a trained agent as ONNX",
    "rules": "print a game's rules, actions and observation layout",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: --"):
            flag = message.split()[2].partition("=")[0]
            near = difflib.get_close_matches(flag, list(self._option_string_actions), n=1)
            message = f"unknown flag {flag}." + (f" Did you mean {near[0]}?" if near else "")
        self.exit(2, f"{self.prog}: {message}\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # too slow to import for every command

        print(f"truc-rl {version('truc-rl')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdin, sys.stdout):  # a console's encoding may lack a name's letters
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            with contextlib.suppress(io.UnsupportedOperation):  # stdin was already read from
                stream.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # or Python takes tenths of a second to look for garbage as it ends
    prog = "truc"
    try:
        try:
            name = _command(words)
            prog = f"truc {name}"
            logging.basicConfig(format=f"{prog}: %(message)s")
            return _run(name, words[1:])
        finally:
            _flush()
    except KeyboardInterrupt:
        print(f"\n{prog}: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `truc rules | head`
        return 141
    except OSError as error:
        where = "" if error.filename is None else f"{error.filename}: "
        print(f"{prog}: {where}{error.strerror or error}.", file=sys.stderr)
        return 2


def _flush() -> None:
    """Write out the results. If that fails, drop them, or Python would try again as it exits."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _command(words: list[str]) -> str:
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    top = _Parser(
        prog="truc",
        description=f"Train, judge and play agents for the card game Truc.\n\n{listing}",
        epilog="`truc COMMAND --help` lists a command's flags.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("command", metavar="COMMAND", choices=COMMANDS, type=str.lower)
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return str(top.parse_args(words[:1] or ["--help"]).command)


def _run(name: str, words: list[str]) -> int:
    from numba.core.event import install_listener

    from truc_agents.cli.compiling import CompileNotice
    from truc_env import TrucError

    command = importlib.import_module(f"{__name__}.{name}")
    parser = _Parser(prog=f"truc {name}", description=command.__doc__, allow_abbrev=False)
    command.arguments(parser)
    args = parser.parse_intermixed_args(words)
    try:
        with install_listener("numba:compile", CompileNotice(f"truc {name}")):
            return command.run(args) or 0
    except TrucError as error:
        print(f"truc {name}: {error}", file=sys.stderr)
    except MemoryError:
        print(f"truc {name}: this needs more memory than the machine has.", file=sys.stderr)
    return 2
