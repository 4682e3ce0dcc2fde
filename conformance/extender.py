"""A small extender on loopback, which both the real scheduler and schedwhy call.

Its URL prefix ends in a seed, from which it derives the same verdict on a node for every caller.
"""

import contextlib
import json
import random
import ssl
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# Stands for the server's address in recorded cases.
PLACEHOLDER = "http://extender.invalid"


def swapped(value: Any, old: str, new: str) -> Any:
    return json.loads(json.dumps(value).replace(old, new))


def _roll(seed: str, verb: str, node: str) -> int:
    return random.Random(f"{seed}/{verb}/{node}").randrange(10)


def answer(seed: str, verb: str, body: dict[str, Any]) -> Any:
    if verb == "preempt":
        whole = body["NodeNameToVictims"] or {}
        uids = {
            node: {**v, "Pods": [{"UID": pod["metadata"]["uid"]} for pod in v["Pods"]]} for node, v in whole.items()
        }
        victims = body["NodeNameToMetaVictims"] or uids
        return {"nodeNameToMetaVictims": {node: v for node, v in victims.items() if _roll(seed, verb, node) > 3}}
    nodes = (
        {node["metadata"]["name"]: node for node in body["Nodes"]["items"]}
        if body["Nodes"]
        else dict.fromkeys(body["NodeNames"])
    )
    rolls = {name: _roll(seed, verb, name) for name in nodes}
    if verb == "prioritize":
        return [{"host": name, "score": roll} for name, roll in rolls.items()]
    kept = [name for name, roll in rolls.items() if roll > 3]
    return {
        **({"nodes": {"items": [nodes[name] for name in kept]}} if body["Nodes"] else {"nodenames": kept}),
        "failedNodes": {name: "licence in use" for name, roll in rolls.items() if roll == 0},
        "FailedAndUnresolvableNodes": {name: "no licence server" for name, roll in rolls.items() if roll in (1, 2)},
    }


@contextlib.contextmanager
def serving(tls: ssl.SSLContext | None = None, calls: list[tuple[str, Any]] | None = None) -> Iterator[str]:
    """Yields the base URL. The seed `broken` answers 500, and `slow` never answers."""
    stopping = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            _, seed, verb = self.path.split("/")
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if calls is not None:
                calls.append((verb, body))
            if seed == "slow":
                stopping.wait()
                return
            reply = json.dumps(answer(seed, verb, body)).encode()
            self.send_response(500 if seed == "broken" else 200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            stopping.set()
            server.shutdown()
