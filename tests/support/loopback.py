"""The HTTP server under each stand-in."""

import socket
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Loopback(ThreadingTCPServer):
    """Serves at once, on a free port. Its handlers find the stand-in as `self.server.owner`."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, handler, owner):
        super().__init__(("127.0.0.1", 0), handler)
        self.owner, self.url = owner, f"http://127.0.0.1:{self.server_address[1]}"
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        # serve_forever would poll for its end, which every test would wait for.
        while not self._closing:
            self.handle_request()

    def close(self):
        if not self._closing:
            self._closing = True
            socket.create_connection(self.server_address).close()
            self._thread.join()
            self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed or timed out is part of some tests."""


def read_head(stream):
    """A request's lines up to the blank one. Chromium also opens connections that it closes without a word."""
    lines = []
    while (line := stream.readline()) != b"\r\n":
        if not line:
            raise ConnectionAbortedError
        lines.append(line)
    return b"".join(lines)


class JsonHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # Headers and body go out together.

    def reply(self, status, text, headers):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
