"""The fake API server's store of large files, and the statuses that point to it."""

import base64
import hashlib
import io
import tarfile
import threading


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tar(*entries):
    """Each entry is a name, its content, and any attributes of its header."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data, *attributes in entries:
            header = tarfile.TarInfo(name)
            for attribute, value in {"size": len(data), **dict(*attributes)}.items():
                setattr(header, attribute, value)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def inline(name, data, **more):
    return {"name": name, "size": len(data), "base64": base64.b64encode(data).decode(), **more}


class Store:
    """A fault is an answer, a function of the handler, or the number of bytes after which the connection breaks."""

    def __init__(self):
        self.contents, self.expected, self.faults, self.requests = {}, {}, [], []
        self.changed = threading.Condition()
        self.outcome = {}
        """What the status of each execution ends with."""

    def keep(self, data, **more):
        url = f"/store/{len(self.contents)}?signature=secret"
        self.contents[url] = data
        return {"url": url, "size": len(data), "sha256": sha256(data), **more}

    def manager(self, execution):
        """Ask for the uploads, and finish once they are here."""
        uploads = [file for file in execution["spec"]["call"].get("files", ()) if "size" in file]
        urls = {upload_url(execution, file): file for file in uploads}
        self.expected |= urls
        if urls and "status" not in execution:
            execution["status"] = {
                "phase": "Pending",
                "uploads": [{"name": f["name"], "url": u} for u, f in urls.items()],
            }
            yield
        with self.changed:
            arrived = self.changed.wait_for(lambda: urls.keys() <= self.contents.keys() or "reason" in self.outcome, 30)
        if arrived:
            execution["status"] = {"phase": "Succeeded"} | self.outcome
            yield

    def fail(self, reason):
        with self.changed:
            self.outcome = {"phase": "Failed", "reason": reason}
            self.changed.notify_all()

    def received(self, execution):
        return {
            file["name"]: self.contents[upload_url(execution, file)]
            if "size" in file
            else base64.b64decode(file["base64"])
            for file in execution["spec"]["call"]["files"]
        }

    def serve(self, handler):
        self.requests.append((handler.command, handler.headers["Range"]))
        fault = self.faults.pop(0) if self.faults else None
        size = int(handler.headers.get("Content-Length", 0))
        body = handler.rfile.read(min(fault, size) if isinstance(fault, int) else size)
        if isinstance(fault, tuple):
            handler.answer(*fault)
        elif callable(fault):
            fault(handler)
        elif handler.command == "GET":
            self.get(handler, fault)
        elif fault is None:
            self.put(handler, body)

    def put(self, handler, body):
        if sha256(body) != self.expected[handler.path]["sha256"]:
            return handler.answer(400, {"message": "the content has another hash"})
        with self.changed:
            self.contents[handler.path] = body
            self.changed.notify_all()
        handler.send_response(204)
        return handler.end_headers()

    def get(self, handler, most):
        if (data := self.contents.get(handler.path)) is None:
            return handler.answer(410, {"message": "gone"})
        start = int((handler.headers["Range"] or "0").removeprefix("bytes=").rstrip("-"))
        if start >= len(data):
            return handler.answer(416, {"message": "ask for a range within the file"})
        handler.send_response(206 if start else 200)
        if start:
            handler.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        handler.send_header("Content-Length", str(len(data) - start))
        handler.end_headers()
        return handler.wfile.write(memoryview(data)[start:][:most])


def upload_url(execution, file):
    return f"/store/{execution['metadata']['uid']}/{sha256(file['name'].encode())}?signature=secret"
