"""The outside world, as a site sees it in the lab: one HTTPS server that gives fixed answers.

    web.py FOLDER

FOLDER holds `cert.pem`, `key.pem` and `pages.json`, which maps patterns of `HOST/PATH` to files beside it.
Prints a line once it listens, and logs each request to standard error.
"""

import json
import ssl
import sys
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import names

CONTROLLER = "10.77.0.1"
FOLDER = Path(sys.argv[1])
PAGES: dict[str, str] = json.loads((FOLDER / "pages.json").read_text())
TYPES = {b"{": "application/json", b"<": "text/xml"}


class Pages(BaseHTTPRequestHandler):
    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        address = self.headers.get("Host", "").partition(":")[0] + self.path
        file = next((file for pattern, file in PAGES.items() if fnmatchcase(address, pattern)), None)
        body = (FOLDER / file).read_bytes() if file else b""
        self.send_response(200 if file else 404)
        self.send_header("Content-Type", TYPES.get(body[:1], "text/plain"))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        print(code, self.command, self.headers.get("Host", "") + self.path, file=sys.stderr, flush=True)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(FOLDER / "cert.pem", FOLDER / "key.pem")
server = ThreadingHTTPServer((CONTROLLER, 443), Pages)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
Thread(target=names.serve, args=(CONTROLLER, {pattern.partition("/")[0] for pattern in PAGES}), daemon=True).start()
print("listening", flush=True)
server.serve_forever()
