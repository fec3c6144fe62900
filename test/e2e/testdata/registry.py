"""A registry of one empty image, which is out of service for some seconds from the first request.

Its arguments are a port on loopback, and those seconds.
"""

import functools
import hashlib
import http.server
import json
import sys
import time

OCI = "application/vnd.oci.image."
blobs = {}


def store(kind, data):
    digest = "sha256:" + hashlib.sha256(data).hexdigest()
    blobs[digest] = OCI + kind, data
    return {"mediaType": OCI + kind, "digest": digest, "size": len(data)}


layer = store("layer.v1.tar", bytes(1024))
# The port makes the image one that the node does not have yet.
image = {"os": "linux", "architecture": "amd64", "author": sys.argv[1], "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}
parts = {"schemaVersion": 2, "config": store("config.v1+json", json.dumps(image).encode()), "layers": [layer]}
manifest = store("manifest.v1+json", json.dumps(parts).encode())
first_request = functools.cache(time.monotonic)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if first_request() + float(sys.argv[2]) > time.monotonic():
            self.send_error(503)
            return
        name = self.path.partition("?")[0].rpartition("/")[2]
        digest = name if name in blobs else manifest["digest"]
        kind, data = blobs[digest]
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Docker-Content-Digest", digest)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_GET

    def handle(self):
        # A runtime tries TLS first, and turns to plain HTTP when it is answered in that.
        if self.rfile.peek(1).startswith(b"\x16"):
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            self.rfile.read()
        else:
            super().handle()


http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
