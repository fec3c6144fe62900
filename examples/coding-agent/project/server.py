"""Answers GET /PRICE/PERCENT with the discounted price."""

from http.server import BaseHTTPRequestHandler, HTTPServer

from prices import discounted


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        price, percent = map(int, self.path.strip("/").split("/"))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"%d\n" % discounted(price, percent))


HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
