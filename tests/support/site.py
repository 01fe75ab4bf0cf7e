"""A web server on loopback that tests script: the watched site, and the receiver of webhooks."""

import contextlib
import json
import socket
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HTML = "text/html; charset=utf-8"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """As it was asked for, with its query."""
    headers: Message
    """Names match in any letter case; `dict(headers)` gives them as they were sent."""
    body: bytes
    at: int
    """Epoch milliseconds."""

    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Response:
    body: str | bytes = ""
    status: int = 200
    content_type: str | None = HTML
    headers: dict | None = None
    """These win over the computed ones, so a false Content-Length makes a cut-off body."""


class Site:
    """`tls` is a server-side SSLContext. A route without a query answers for every query, and `*` for all."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.host = host
        self.port = 0
        self._tls = tls
        self._routes = {}
        self._requests = []
        self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Listens, on the same port as before if it ran before."""
        self._server = _Server((self.host, self.port), self._answer, self._tls)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        """Refuses new connections and cuts the open ones."""
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()
            server.hang_up()

    def url(self, path="/"):
        return f"{'https' if self._tls else 'http'}://{self.host}:{self.port}{path}"

    def serve(self, path, body, *, status=200, content_type=HTML, headers=None):
        response = Response(body, status, content_type, headers)
        self.handle(path, lambda _: response)

    def handle(self, path, fn):
        """`fn(request)` returns a Response. It runs in a thread of its own, so it may block."""
        self._routes[path] = fn

    def requests(self, path=None):
        """What has arrived, oldest first, whether or not it has been answered yet."""
        return [seen for seen in list(self._requests) if path in (None, seen.path, _bare(seen.path))]

    def _answer(self, request):
        # Choose first: a test that sees the request and then changes the page must not change this answer.
        route = (
            self._routes.get(request.path) or self._routes.get(_bare(request.path)) or self._routes.get("*")
        )
        self._requests.append(request)
        return route(request) if route else Response("Not found", 404)


def _bare(path):
    return path.partition("?")[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, address, answer, tls):
        self.answer = answer
        self._tls = tls
        self._connections = set()
        super().__init__(address, _Handler)

    def get_request(self):
        connection, peer = super().get_request()
        if self._tls:
            # The handshake is left to the connection's thread, where a slow client holds up nobody.
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self._connections.add(connection)
        return connection, peer

    def close_request(self, request):
        self._connections.discard(request)
        super().close_request(request)

    def hang_up(self):
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._respond
        raise AttributeError(name)

    def handle(self):
        # Clients that time out, are killed or distrust the certificate are part of many tests.
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def _respond(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            self.close_connection = True
            return
        now = time.time_ns() // 1_000_000
        self._send(self.server.answer(Request(self.command, self.path, self.headers, body, now)))

    def _send(self, response):
        body = response.body.encode() if isinstance(response.body, str) else response.body
        headers = {"Content-Type": response.content_type, "Content-Length": len(body)}
        headers |= response.headers or {}
        self.send_response(response.status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD" and response.status not in (204, 304):
            self.wfile.write(body)
        if str(headers["Content-Length"]) != str(len(body)):
            self.close_connection = True
