"""What the paths and lists of each dump tool tell about a source."""

import re

from schedwhy.api.kinds import PLURALS
from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.pod import Pod
from schedwhy.api.policy import Namespace
from schedwhy.api.workloads import ReplicationController
from schedwhy.sources.decoder import Decoder
from schedwhy.sources.streams import File, utf8
from schedwhy.words import listing

_NAMES = PLURALS | {
    "pvs": PLURALS["persistentvolumes"],
    "pvcs": PLURALS["persistentvolumeclaims"],
    "resourcequota": PLURALS["resourcequotas"],
}
_BUNDLE_PATH = re.compile(
    r"(?:^|/)cluster-resources/(?P<kind>[\w-]+?)(?:/(?P<namespace>[^/]+?))?(?P<errors>-errors)?\.json$"
)
_NEVER_OBJECTS = re.compile(
    r"(?:\.(?:log|md|rst|html|sh|py|go|tpl|tf|tar|tgz|zip)|(?:^|/)logs\.txt)(?:\.gz)?$|(?:^|/)\._"
)
_DATA_FILE = re.compile(r"([^/]*)\.(?:json|jsonl|ya?ml)(?:\.gz)?$")
_OBJECT_KEY = re.compile(
    rb"""(?:^|[{,])\s*(?:- )?["']?(?:apiVersion|kind|items|gitVersion|schedulerConfig)["']?\s*:""", re.M
)
_OBJECT_START = re.compile(rb"(?:\s*#.*\n)*+\s*(?:---|[{[]|(?:apiVersion|kind|metadata|items):)")
HIDDEN = "***HIDDEN***"


def named_kind(path: str) -> type[Object] | None:
    """The kind that a file holds by its place in a support bundle."""
    match = _BUNDLE_PATH.search(path)
    return _NAMES.get(match["kind"].replace("-", "")) if match else None


def holds_objects(file: File) -> bool:
    """Whether a file found in a folder or archive is meant to hold Kubernetes objects."""
    if _NEVER_OBJECTS.search(file.path):
        return False
    data_file = _DATA_FILE.search(file.path)
    if named_kind(file.path) or (data_file and data_file[1].replace("-", "") in _NAMES):
        return True
    head = file.stream.peek(2**16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return bool(_OBJECT_KEY.search(head) and (data_file or _OBJECT_START.match(head)))


class Layout:
    """Watches the files of one source, and records in its store what the source cannot vouch for."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self.store = decoder, decoder.store
        self.bundle_namespaces: set[str] = set()

    def note(self, file: File) -> bool:
        """Returns whether the file should still be read for objects."""
        if re.search(r"(?:^|/)cluster-scoped-resources/", file.path):
            self.store.partial[Pod] = "a must-gather holds the pods of some namespaces only"
        match, kind = _BUNDLE_PATH.search(file.path), named_kind(file.path)
        if match and match["errors"]:
            if kind and utf8(file.stream.rest(), file.name).strip() not in (b"", b"[]", b"{}", b"null"):
                self.store.partial[kind] = f"the support bundle failed to collect {kind.plural}"
            return False
        if match and kind:
            self.store.listed.add(kind)
            if kind is Pod and match["namespace"]:
                self.bundle_namespaces.add(match["namespace"])
        return True

    def finish(self) -> None:
        store, lists = self.store, self.decoder.typed_lists
        # With -A there is one PodList a namespace, and every cluster has four namespaces.
        if lists[Node] and lists[ReplicationController] and not self.bundle_namespaces:
            if lists[Pod] < 4:
                store.partial[Pod] = "`kubectl cluster-info dump` without -A holds the pods of two namespaces only"
            store.all_pods = Pod not in store.partial
        if not self.bundle_namespaces:
            return
        if skipped := sorted(store.of(Namespace).keys() - self.bundle_namespaces):
            store.partial[Pod] = f"the support bundle has no pods of namespace {listing(skipped)}"
        if any(HIDDEN in pod.spec.node_name for pod in store.of(Pod).values()):
            store.partial[Pod] = "the support bundle redacted the names of the pods' nodes"
        if any(HIDDEN in value for node in store.of(Node).values() for value in node.metadata.labels.values()):
            store.warnings.append("The support bundle redacted some node labels; rules on those labels cannot match.")
