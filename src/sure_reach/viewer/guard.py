"""Keeps other sites from commanding the arm through a visitor's browser."""

import ipaddress
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

# The page talks to nobody but its own server, and no other page may frame it to steal a click.
CONTENT_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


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
