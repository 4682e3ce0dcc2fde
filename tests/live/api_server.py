"""An API server on loopback that lists objects, and fails as it is told to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from schedwhy.api.kinds import PLURALS

CODES = {"Forbidden": 403, "NotFound": 404, "Expired": 410, "TooManyRequests": 429, "InternalError": 500}


class ApiServer(ThreadingHTTPServer):
    """`fault` takes a request's path and query, and gives a Status reason, "hang" or None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.requests, self.stopping = [], [], threading.Event()
        self.fault = lambda path, query: None

    def listing(self, path, query):
        *scope, plural = path.split("/")
        kind = PLURALS[plural]
        items = [
            {key: value for key, value in obj.items() if key not in ("kind", "apiVersion")}
            for obj in self.objects
            if obj["kind"] == kind.__name__ and (scope[-2] != "namespaces" or obj["metadata"]["namespace"] == scope[-1])
        ]
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        meta = {"continue": str(end)} if end < len(items) else {}
        return {"kind": f"{kind.__name__}List", "apiVersion": kind.api, "metadata": meta, "items": items[start:end]}


class Handler(BaseHTTPRequestHandler):
    """Any method but GET gets status 501."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = {key: value for key, (value,) in parse_qs(url.query).items()}
        self.server.requests.append(url.path)
        reason = self.server.fault(url.path, query)
        if reason == "hang":
            self.server.stopping.wait()
            return
        if reason:
            body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": CODES[reason]}
            body |= {"reason": reason, "message": "told to fail"}
        else:
            body = {"gitVersion": "v1.33.4-eks-1"} if url.path == "/version" else self.server.listing(url.path, query)
        reply = json.dumps(body).encode()
        self.send_response(CODES.get(reason, 200))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
