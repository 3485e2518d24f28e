"""Play, review and explore in a browser."""

import socket
import sys
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from platformdirs import user_data_path

from truc_agents.cli import common
from truc_agents.work.extras import needing
from truc_agents.work.folders import locked
from truc_env.errors import TrucError, check_int
from truc_env.rules import Rules
from truc_env.system.files import user_path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agents", nargs="*", metavar="AGENT", help=f"more agents to offer: {common.AGENT_HELP}"
    )
    parser.add_argument("--port", type=common.count, default=8000, help="default: 8000; 0 for any")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; anyone who reaches it can play",
    )
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a name that it goes by"
    )
    parser.add_argument(
        "--out", metavar="DIR", help="where matches are kept (default: your data folder)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open the page")
    common.add_model(parser)
    common.add_rules(parser)


def run(args: Namespace) -> None:
    uvicorn, _ = needing("web", "uvicorn"), needing("web", "fastapi")
    from truc_agents.web.app import make_app
    from truc_agents.web.roster import Roster

    port, options = check_int("--port", args.port, 0, 65_535), common.rule_options(args)
    rules = Rules.load(args.rules or "catalan", **options) if args.rules or options else None
    roster = Roster(args.agents, rules, args.model)
    folder = user_data_path("truc-rl") / "tables" if args.out is None else user_path(args.out)
    ipv6 = ":" in args.host
    try:
        listening = socket.create_server(
            (args.host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise TrucError(
            f"cannot listen on {args.host}, port {port}: {error.strerror}. Try --port."
        ) from None
    with listening, locked(folder), suppress(KeyboardInterrupt):
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{f'[{args.host}]' if ipv6 else args.host}:{listening.getsockname()[1]}/"
        print(address, flush=True)
        print(f"Matches are kept in {folder}. Ctrl-C stops.", file=sys.stderr)
        if not args.no_browser and sys.stdout.isatty():
            webbrowser.open(address)
        app = make_app(roster, folder, [args.host, *args.allow_host])
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listening])
