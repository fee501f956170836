"""viser's server, on a socket of ours and behind the guard."""

import errno
import io
import ipaddress
import logging
import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from sure_reach.errors import SureReachError
from sure_reach.viewer.channel import Channel

# The page talks to nobody but its own server, and no other page may frame it to steal a click.
CONTENT_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)
_PORTS_TRIED = 100


def own_names(host: str) -> frozenset[str]:
    """The names by which a browser may know a server that listens on `host`."""
    machine = socket.gethostname()
    others = () if _is_loopback(host) else (machine, f"{machine}.local")
    return frozenset(name.lower() for name in ("localhost", host, *others))


def is_own_host(hosts: Sequence[str], names: frozenset[str]) -> bool:
    """Whether the Host headers name this server. Any site can point its own name at us."""
    try:
        (host,) = hosts
        name = urlsplit(f"//{host}").hostname or ""
        return name in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def is_own_page(hosts: Sequence[str], origins: Sequence[str]) -> bool:
    """Whether a websocket is opened by a page that came from the same host and port."""
    return [origin.lower() for origin in origins] == [f"http://{host.lower()}" for host in hosts]


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def listen(host: str, port: int) -> socket.socket:
    """On the first free port from `port` on."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    ports = range(port, min(port + _PORTS_TRIED, 65536))
    for tried in ports:
        try:
            return socket.create_server((host, tried), family=family)
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise SureReachError(f"The viewer cannot listen on {host!r}: {error}.") from error
    raise SureReachError(f"The ports {ports[0]} to {ports[-1]} of {host} are all in use.")


def start_viser(
    listener: socket.socket, host: str, parts: Mapping[str, Channel]
) -> viser.ViserServer:
    """viser has no way to check a request, so its one call of `serve` is taken over.

    Each of `parts` adds `<name>.html` to the page, and has its websocket at `/<name>`.
    """
    serve, page, names = websockets.asyncio.server.serve, _page_with(parts), own_names(host)

    def answer(connection: ServerConnection, request: Request) -> Response | None:
        hosts = request.headers.get_all("Host")
        if not is_own_host(hosts, names):
            known = ", ".join(sorted(names))
            return connection.respond(HTTPStatus.FORBIDDEN, f"Use an IP address, or {known}.\n")
        if "Upgrade" not in request.headers:
            return _document(connection, request.path, page)
        if not is_own_page(hosts, request.headers.get_all("Origin")):
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the viewer's page may connect.\n")
        return None

    def guarded(scene: Callable[[ServerConnection], Awaitable[None]], *_: Any, **given: Any) -> Any:
        async def route(connection: ServerConnection) -> None:
            part = connection.request and parts.get(connection.request.path.removeprefix("/"))
            await (part.serve if part else scene)(connection)

        given.update(sock=listener, process_request=answer, logger=_quiet_logger())
        return serve(route, **given)

    with patch("websockets.asyncio.server.serve", guarded), redirect_stdout(io.StringIO()):
        server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    if server.get_port() != listener.getsockname()[1]:
        stop_viser(server)
        raise SureReachError(f"viser {viser.__version__} would serve the page unguarded.")
    return server


def stop_viser(server: viser.ViserServer) -> None:
    with redirect_stdout(io.StringIO()):
        server.stop()


def _page_with(parts: Iterable[str]) -> str:
    page = (files("viser") / "client/build/index.html").read_text("utf-8")
    ours = [(files("sure_reach.viewer") / f"{name}.html").read_text("utf-8") for name in parts]
    head, body_tag, body = page.rpartition("<body>")
    return "".join([head.replace("<title>Viser", "<title>sure_reach"), body_tag, *ours, body])


def _document(connection: ServerConnection, path: str, page: str) -> Response:
    if path != "/":
        # With a query, a link could point the page at another server, which may send it scripts.
        response = connection.respond(HTTPStatus.SEE_OTHER, "")
        response.headers["Location"] = "/"
        return response
    response = connection.respond(HTTPStatus.OK, page)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = "text/html; charset=utf-8"
    response.headers["Content-Security-Policy"] = CONTENT_POLICY
    return response


def _quiet_logger() -> logging.Logger:
    """Browsers open connections that they never use, and each would be logged as a failure."""
    logger = logging.getLogger(__name__)
    logger.addFilter(lambda record: record.msg != "opening handshake failed")
    return logger
