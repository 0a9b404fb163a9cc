"""A loopback relay in front of the object store, for what a network or a poor server does to requests."""

import threading
import time
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Relay(ThreadingHTTPServer):
    """`loses_answer` is asked, with the method and the path, once the server has carried a request out."""

    request_queue_size = 128

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port, self.port = upstream_port, self.server_address[1]
        self.delay, self.is_cut, self.ignores_conditions, self.requests = 0, False, False, []
        self.loses_answer = lambda method, path: False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # a client was killed


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def relay(self):
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(relay.delay)
        self.close_connection = True
        if relay.is_cut:
            return
        relay.requests.append((self.command, self.path))
        upstream = HTTPConnection("127.0.0.1", relay.upstream_port)
        try:
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            status, headers, content = answer.status, dict(answer.getheaders()), answer.read()
        except (OSError, HTTPException):
            return
        finally:
            upstream.close()
        if relay.loses_answer(self.command, self.path):
            return
        if status == 412 and relay.ignores_conditions:
            status, headers, content = 200, {"ETag": '"1"'}, b""
        if self.command != "HEAD":
            headers["Content-Length"] = str(len(content))
        headers.pop("Transfer-Encoding", None)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = False

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

    def log_message(self, *args):
        pass
