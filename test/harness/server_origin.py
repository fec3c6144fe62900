"""The harness's Origin. Its argument is a certificate chain and key."""

import base64
import collections
import contextlib
import hashlib
import http.server
import io
import json
import os
import pathlib
import ssl
import subprocess
import sys
import threading
import zipfile

BLOCK = memoryview(b"x" * 2**20)
WHEEL = "greet-1.0-py3-none-any.whl"
confirmed = collections.defaultdict(threading.Event)
logging = threading.Lock()


def wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("greet.py", "print('installed')\n")
        archive.writestr("greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        archive.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("greet-1.0.dist-info/RECORD", "")
    return content.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        # Probes and cut connections hang up at any point.
        with contextlib.suppress(OSError):
            super().handle()

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def log_message(self, *_):
        pass

    def fingerprint(self):
        values = self.headers.get_all("Authorization", []) + self.headers.get_all("X-Api-Key", [])
        return hashlib.sha256("\n".join(values).encode()).hexdigest()[:12] if values else "anonymous"

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def begin(self, headers, status=200):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def answer(self, body, headers=None, status=200):
        self.begin({"Content-Length": len(body), **(headers or {})}, status)
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve(self):
        path, _, query = self.path.partition("?")
        body, credential = self.read_body(), self.fingerprint()
        entry = {"method": self.command, "path": path, "credential": credential}
        if path.endswith("/traces"):
            entry["body"] = base64.b64encode(body).decode()
        if not path.endswith("/unlogged"):
            with logging:
                print(json.dumps(entry), flush=True)

        if "/repository/" in path:
            self.git(path[path.index("/repository/") :], query, body)
        elif "/bytes/" in path:
            self.download(int(path.rpartition("/")[2]))
        elif path.endswith("/greet/"):
            self.answer(f'<a href="{WHEEL}">{WHEEL}</a>'.encode(), {"Content-Type": "text/html"})
        elif path.endswith(WHEEL):
            self.answer(wheel())
        elif path.endswith("/stream"):
            self.stream(confirmed[query])
        elif path.endswith("/confirm"):
            confirmed[query].set()
            self.answer(b"")
        elif path.endswith("/upload"):
            self.answer(f"{credential} {hashlib.sha256(body).hexdigest()}\n".encode())
        elif path.endswith("/redirect"):
            self.answer(b"", {"Location": query}, 302)
        elif path.endswith("/traces"):
            self.answer(b"")
        else:
            self.answer(f"{credential}\n".encode())

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_TRACE = serve

    def download(self, size):
        self.begin({"Content-Length": size})
        for sent in range(0, size, len(BLOCK)):
            self.wfile.write(BLOCK[: size - sent])

    def stream(self, first_part_arrived):
        self.begin({"Transfer-Encoding": "chunked"})
        self.wfile.write(b"6\r\nfirst\n\r\n")
        self.wfile.flush()
        first_part_arrived.wait()
        self.wfile.write(b"7\r\nsecond\n\r\n0\r\n\r\n")

    def git(self, path, query, body):
        variables = {
            "GIT_PROJECT_ROOT": "/tmp",
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=os.environ | variables)
        head, _, content = output.partition(b"\r\n\r\n")
        self.answer(content, dict(line.split(": ", 1) for line in head.decode().splitlines()))


subprocess.run(
    "git init -q -b main repository && cd repository && echo cloned >README && git add . && "
    "git -c user.name=origin -c user.email=origin@example.invalid commit -qm first",
    shell=True,
    cwd="/tmp",
    check=True,
)
pathlib.Path("/tmp/tls.pem").write_text(sys.argv[1])
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/tmp/tls.pem")
for port in 80, 443, 8443, 9443:
    server = http.server.ThreadingHTTPServer(("", port), Handler)
    if port != 80:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever).start()
