"""Only the viewer's own page may talk to it. All servers here are the tests' own, on loopback."""

import http.client
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.browser import chromium
from support.ros import wait_until
from sure_reach.errors import SureReachError
from sure_reach.viewer.server import is_own_host, listen, own_names
from sure_reach.viewer.site import Site

PROTOCOL = f"viser-v{viser.__version__}"
OPEN_SOCKET = """([url, protocols]) => new Promise((answer) => {
    const socket = new WebSocket(url, protocols);
    socket.onopen = () => { socket.send("stop"); answer("open"); };
    socket.onerror = () => answer("refused");
})"""


@pytest.fixture
def site():
    stops = []
    site = Site("127.0.0.1", 0, lambda: stops.append(1))
    site.stops = stops
    yield site
    site.close()


@pytest.fixture
def other_site(tmp_path):
    (tmp_path / "index.html").write_text("<p>Another site</p>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def open_socket(site, path, host, origin):
    """`host` is only a header: the connection goes to our server."""
    own = socket.create_connection(("127.0.0.1", site.port))
    protocols = [PROTOCOL] if path == "/" else None
    return connect(
        f"ws://{host}:{site.port}{path}", sock=own, origin=origin, subprotocols=protocols
    )


def get(site, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", site.port)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def test_a_page_of_another_site_can_neither_connect_nor_frame_it(site, other_site):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(other_site)
        for path, protocols in (("/", [PROTOCOL]), ("/bar", [])):
            url = f"ws://127.0.0.1:{site.port}{path}"
            assert page.evaluate(OPEN_SOCKET, [url, protocols]) == "refused"
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            page.evaluate("url => document.body.innerHTML = `<iframe src=${url}>`", site.address)
    assert not site.stops and not site.is_watched


@pytest.mark.parametrize("path", ["/", "/bar"])
def test_a_websocket_needs_our_host_and_the_same_origin(site, path):
    for host in ("127.0.0.1", "localhost"):
        with open_socket(site, path, host, f"http://{host}:{site.port}") as accepted:
            assert accepted.recv(10)
    for host, origin in (
        ("127.0.0.1", None),
        ("127.0.0.1", "null"),
        ("127.0.0.1", f"http://127.0.0.1:{site.port + 1}"),
        ("127.0.0.1", f"http://other.invalid:{site.port}"),
        ("other.invalid", f"http://other.invalid:{site.port}"),  # its name points at us
    ):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(site, path, host, origin)


def test_stop_does_not_wait_for_the_page_to_be_updated(site):
    with open_socket(site, "/bar", "127.0.0.1", site.address) as bar:
        bar.send("stop")
        wait_until(lambda: site.stops)


def test_the_page_cannot_be_pointed_at_another_server(site, other_site):
    redirected = get(site, f"/?websocket={other_site.replace('http', 'ws')}")
    assert (redirected.status, redirected.getheader("Location")) == (303, "/")
    assert "default-src 'self'" in get(site, "/").getheader("Content-Security-Policy")
    assert get(site, "/", Host="other.invalid").status == 403


@pytest.mark.parametrize(
    ("hosts", "is_own"),
    [
        (["LOCALHOST:9000"], True),
        (["[::1]:8080"], True),
        (["192.0.2.7:8080"], True),
        ([f"{socket.gethostname()}.local:8080"], True),
        (["localhost.other.invalid"], False),
        (["127.0.0.1.other.invalid"], False),
        (["["], False),
        ([], False),
        (["localhost", "localhost"], False),
    ],
)
def test_host_headers_on_a_server_that_is_open_to_the_network(hosts, is_own):
    assert is_own_host(hosts, own_names("0.0.0.0")) is is_own


def test_a_host_that_is_no_address_is_named():
    with pytest.raises(SureReachError, match="cannot listen on"):
        listen("no\0host", 0)
