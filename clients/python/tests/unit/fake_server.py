"""A fake API server on loopback. Its managers are functions, which a watch calls to move an object on."""

import copy
import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from fake_access import Access
from fake_store import Store


def echo(execution):
    execution["status"] = {"phase": "Succeeded", "stdout": execution["spec"]["call"].get("script", "")}


def serve_session(session):
    lifetime = min(session["spec"].get("lifetimeSeconds", 600), 3000)
    session["status"] = {
        "phase": "Ready",
        "startTime": "2026-01-01T00:00:00Z",
        "expiryTime": f"2026-01-01T00:{lifetime // 60:02}:{lifetime % 60:02}Z",
    }
    if session["spec"].get("lifetimeSeconds", 0) > lifetime:
        session["status"]["message"] = "ready, but not for all of its lifetimeSeconds: the Tool allows at most 3000"
    if session["spec"].get("close"):
        session["status"] |= {"phase": "Ended", "reason": "Closed"}


class Server(ThreadingHTTPServer):
    """A manager returns the type of the event, or None for MODIFIED. One that yields makes an event each time."""

    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.sessions, self.faults, self.requests = {}, {}, {}, []
        self.store, self.access = Store(), Access()
        self.tools = [{"metadata": {"name": "python"}, "spec": {"description": "Runs"}}]
        self.manager, self.session_manager = echo, serve_session
        self.created, self.stopping = threading.Condition(), threading.Event()

    def hold(self, _):
        """A manager that does not answer while the test lasts."""
        self.stopping.wait()


@contextmanager
def running_server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        with server.created:
            server.stopping.set()
            server.created.notify_all()
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, code, *bodies):
        self.stream(code, bodies)

    def stream(self, code, bodies):
        # An interrupted client has hung up.
        with suppress(ConnectionError):
            self.send_response(code)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for body in bodies:
                data = body if isinstance(body, bytes) else json.dumps(body).encode() + b"\n"
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")

    def serve(self):
        server, url = self.server, urlsplit(self.path)
        if url.path.startswith("/store/"):
            with suppress(ConnectionError):
                server.store.serve(self)
            return None
        query, name = parse_qs(url.query), url.path.rpartition("/")[2]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        server.authorization = self.headers["Authorization"]
        if self.command == "POST" and (answer := server.access.answer(name, query, body)):
            return self.answer(*answer)
        verb = "WATCH" if "watch" in query else self.command
        objects = server.sessions if "/toolsessions" in url.path else server.objects
        server.requests.append((verb, url.path))
        fault = server.faults[verb].pop(0) if server.faults.get(verb) else None
        if fault == "drop":
            return None
        if isinstance(fault, tuple):
            return self.answer(*fault)
        if callable(fault):
            fault()
        if verb == "POST":
            if not (created := self.create(objects, body)):
                return self.answer(409, {"reason": "AlreadyExists", "message": "already exists"})
            return None if fault == "lose the answer" else self.answer(201, created)
        if verb == "WATCH":
            return self.stream(200, self.watch(objects, *query["fieldSelector"][0].split("=")))
        if name == "tools":
            return self.answer(200, {"items": server.tools})
        if name == "toolsessions":
            return self.answer(200, {"items": list(objects.values())})
        if name not in objects:
            return self.answer(404, {"message": "not found", "details": {"name": name}})
        if verb == "PATCH":
            if body.get("metadata", {}).get("uid") not in (None, objects[name]["metadata"]["uid"]):
                return self.answer(422, {"reason": "Invalid", "message": "metadata.uid: field is immutable"})
            objects[name]["spec"] |= body["spec"]
            objects[name]["metadata"]["generation"] += 1
        return self.answer(200, objects.pop(name) if verb == "DELETE" else objects[name])

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def create(self, objects, body):
        """Return the object as it was before any manager saw it, or None if its name is taken."""
        with self.server.created:
            body["metadata"] |= {"uid": str(uuid.uuid4()), "resourceVersion": "1", "generation": 1}
            self.server.created.notify_all()
            created = copy.deepcopy(body)
            return created if objects.setdefault(body["metadata"]["name"], body) is body else None

    def watch(self, objects, field, name):
        """Show one step of an object, or one of each call of a session, as the calls come."""
        server, shown = self.server, set()
        if field == "metadata.name":
            yield from self.step(
                server.session_manager if objects is server.sessions else server.manager, objects[name]
            )
            return

        def new_calls():
            calls = (call for call in list(objects.values()) if call["spec"].get("sessionRef", {}).get("name") == name)
            return [call for call in calls if call["metadata"]["uid"] not in shown]

        while not server.stopping.is_set():
            for call in new_calls():
                shown.add(call["metadata"]["uid"])
                yield from self.step(server.manager if "status" not in call else lambda _: None, call)
            with server.created:
                server.created.wait_for(lambda: new_calls() or server.stopping.is_set())

    def step(self, manager, target):
        outcome = manager(target)
        for kind in outcome if isinstance(outcome, Iterator) else [outcome]:
            yield {"type": kind or "MODIFIED", "object": target}
