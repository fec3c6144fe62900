"""A fake API server on loopback, with a manager whose tool prints its script."""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from toolcell import Client


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, code, body):
        # An interrupted client has hung up.
        with suppress(ConnectionError):
            self.send_response(code)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode() + b"\n")

    def serve(self):
        server, url = self.server, urlsplit(self.path)
        query, name = parse_qs(url.query), url.path.rpartition("/")[2]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        verb = "WATCH" if "watch" in query else self.command
        server.requests.append((verb, url.path))
        server.authorization = self.headers["Authorization"]
        fault = server.faults[verb].pop(0) if server.faults.get(verb) else None
        if fault == "drop":
            return None
        if isinstance(fault, tuple):
            return self.answer(*fault)
        if verb == "POST":
            name = body["metadata"]["name"]
            if name in server.objects:
                return self.answer(409, {"reason": "AlreadyExists", "message": "already exists"})
            body["metadata"] |= {"uid": str(uuid.uuid4()), "resourceVersion": "1"}
            server.objects[name] = body
            return None if fault == "lose the answer" else self.answer(201, body)
        if verb == "WATCH":
            execution = server.objects[query["fieldSelector"][0].partition("=")[2]]
            return self.answer(200, {"type": server.manager(execution) or "MODIFIED", "object": execution})
        if name == "tools":
            return self.answer(200, {"items": [{"metadata": {"name": "python"}, "spec": {"description": "Runs"}}]})
        if name not in server.objects:
            return self.answer(404, {"message": "not found", "details": {"name": name}})
        if verb == "PATCH":
            server.objects[name]["spec"] |= body["spec"]
        return self.answer(200, server.objects.pop(name) if verb == "DELETE" else server.objects[name])

    do_GET = do_POST = do_PATCH = do_DELETE = serve


def echo(execution):
    execution["status"] = {"phase": "Succeeded", "stdout": execution["spec"]["call"].get("script", "")}


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        fake.objects, fake.faults, fake.requests, fake.manager = {}, {}, [], echo
        threading.Thread(target=fake.serve_forever, args=(0.01,), daemon=True).start()
        yield fake
        fake.shutdown()


@pytest.fixture
def client(server, tmp_path, monkeypatch):
    config = {
        "current-context": "fake",
        "contexts": [{"name": "fake", "context": {"cluster": "fake", "namespace": "team"}}],
        "clusters": [{"name": "fake", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        "users": [],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    with Client() as opened:
        yield opened
