"""Read a live cluster: kinds in parallel, in pages, and only with GET."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

import msgspec

from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.pod import Pod
from schedwhy.api.store import Store
from schedwhy.errors import InputError
from schedwhy.sources.decoder import Decoder
from schedwhy.sources.kubectl import Kubectl, Refused
from schedwhy.sources.streams import Progress

PAGE = 5000
_RESTARTS = 3


class _ListMeta(msgspec.Struct):
    token: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)


class LiveCluster:
    """Fills one store over several calls, so that the pods can decide which other kinds are needed."""

    def __init__(
        self, kubectl: Kubectl, namespace: str | None, progress: Progress | None = None, originals: bool = False
    ) -> None:
        self.kubectl, self.progress, self.received = kubectl, progress, 0
        self.store = Store()
        self.store.originals = {} if originals else None
        self.store.default_namespace = kubectl.connect()
        self.namespace = namespace or self.store.default_namespace
        self._asked: set[type[Object]] = set()
        try:
            self.store.version = msgspec.json.decode(kubectl.get("/version"))["gitVersion"]
        except Refused as refusal:
            self.store.warnings.append(f"The server's version could not be read: {refusal}")
        except (msgspec.DecodeError, KeyError, TypeError):
            raise InputError("kubectl get --raw /version: the answer is not from a Kubernetes API server") from None

    def read(self, kinds: Iterable[type[Object]]) -> None:
        wanted = [kind for kind in dict.fromkeys(kinds) if kind not in self._asked]
        self._asked.update(wanted)
        pool = ThreadPoolExecutor(6)
        try:
            for store in pool.map(self._kind, wanted):
                self.store.merge(store)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _kind(self, kind: type[Object]) -> Store:
        try:
            store = self._list(kind)
            store.all_pods = kind is Pod
            return store
        except Refused as refusal:
            if refusal.reason not in ("Forbidden", "NotFound") and kind in (Node, Pod):
                raise InputError(f"could not list {kind.plural}: {refusal}") from None
            reason, message = refusal.reason, str(refusal)
        store = Store()
        if reason == "NotFound" and not kind.api.startswith("resource.k8s.io"):
            store.listed.add(kind)  # a server without the API has none of its objects
            return store
        if reason == "Forbidden" and kind.namespaced:
            try:
                store = self._list(kind, self.namespace)
            except Refused as refusal:
                message = str(refusal)
        causes = {
            "Forbidden": f"you may not list {kind.plural} across the cluster",
            "NotFound": f"the server lacks {kind.api}",
        }
        store.partial[kind] = causes.get(reason, f"listing {kind.plural} failed: {message}")
        return store

    def _list(self, kind: type[Object], namespace: str = "", restarts: int = _RESTARTS) -> Store:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        path = f"/{'apis' if '/' in kind.api else 'api'}/{kind.api}{scope}/{kind.plural}"
        store, query = Store(), {"limit": str(PAGE)}
        store.originals = self.store.originals
        store.listed.add(kind)
        while True:
            try:
                page = self.kubectl.get(f"{path}?{urlencode(query)}")
            except Refused as refusal:
                # The token outlived etcd's history. Pages of two lists would not be one moment, so start over.
                if refusal.reason in ("Expired", "Gone") and restarts:
                    return self._list(kind, namespace, restarts - 1)
                raise
            Decoder(store).read_text(path, page, kind)
            self.received += len(page)
            if self.progress:
                self.progress(self.received, 0)
            query["continue"] = msgspec.json.decode(page, type=_Page).metadata.token
            if not query["continue"]:
                return store
