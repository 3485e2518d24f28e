"""What every request must pass, so that no other site can use or read this server."""

import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 1_000_000  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    """`hosts` are the address that is listened on, and any other names that it goes by.

    Another site can point a name of its own at this machine, but not an address. So off loopback
    any address may be the Host, and only the names that were given.
    """

    def __init__(self, app: ASGIApp, hosts: Sequence[str]) -> None:
        self._app, self._hosts = app, [host.lower() for host in hosts]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        app = self._app if refusal is None else JSONResponse({"error": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)

    def _knows(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        any_address = not is_loopback(self._hosts[0]) and _address(name) is not None
        return is_loopback(name) or name in self._hosts or any_address

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        if not self._knows(host):
            return 400, "this server does not go by that Host. Name it with --allow-host."
        foreign = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        unasked = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (unasked and scope["path"].startswith("/api/")):
            return 403, "requests from other sites are refused."
        if "transfer-encoding" in headers:
            return 411, "a request must state its length."
        if int(length) > MAX_BODY:
            return 413, f"a request or a file may have at most {MAX_BODY:,} bytes."
        return None
