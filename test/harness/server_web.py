"""The harness's WebServer. Its argument is a certificate chain and key."""

import contextlib
import http.server
import os
import pathlib
import ssl
import sys
import threading

BLOCK = memoryview(b"x" * 2**20)


class Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        # Probes and cut connections hang up at any point.
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def begin(self, size):
        self.send_response(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()

    def do_GET(self):
        os.write(1, f"GET {self.path}\n".encode())
        if self.path.partition("?")[0].endswith("/echo"):
            body = f"{self.requestline}\n{self.headers}".encode("latin-1")  # As it was decoded.
            self.begin(len(body))
            self.wfile.write(body)
        elif self.path == "/open":
            self.begin(2)
            self.wfile.write(b"x")
            self.rfile.read()
        else:
            size = int(self.path[7:]) if self.path.startswith("/bytes/") else 10_000
            self.begin(size)
            for sent in range(0, size, len(BLOCK)):
                self.wfile.write(BLOCK[: size - sent])


pathlib.Path("/tmp/tls.pem").write_text(sys.argv[1])
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/tmp/tls.pem")
for port in 80, 443, 8080:
    server = http.server.ThreadingHTTPServer(("", port), Handler)
    if port == 443:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever).start()
