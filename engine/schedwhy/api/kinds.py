"""The kinds that schedwhy reads."""

import unicodedata
from functools import cache

from schedwhy.api import devices, policy, storage
from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.pod import Pod
from schedwhy.api.workloads import WORKLOADS
from schedwhy.words import closest

STORAGE: tuple[type[Object], ...] = (
    storage.PersistentVolumeClaim,
    storage.PersistentVolume,
    storage.StorageClass,
    storage.CSINode,
    storage.CSIDriver,
    storage.CSIStorageCapacity,
    storage.VolumeAttachment,
)
DEVICES: tuple[type[Object], ...] = (
    devices.ResourceClaim,
    devices.ResourceClaimTemplate,
    devices.DeviceClass,
    devices.ResourceSlice,
)
ADMISSION: tuple[type[Object], ...] = (
    policy.LimitRange,
    policy.ResourceQuota,
    policy.RuntimeClass,
    policy.MutatingWebhookConfiguration,
)
ALL: tuple[type[Object], ...] = (
    Node,
    Pod,
    policy.Namespace,
    policy.Service,
    policy.PriorityClass,
    policy.PodDisruptionBudget,
    policy.Event,
    *WORKLOADS,
    *ADMISSION,
    *STORAGE,
    *DEVICES,
)
KINDS = {kind.__name__: kind for kind in ALL}
PLURALS = {kind.plural: kind for kind in ALL}
_MOVED_GROUPS = {("extensions", "apps"), ("events.k8s.io", "")}


def group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def kind_of(name: object, api_version: object = "") -> type[Object] | None:
    """The class for a kind. A custom resource can share a name, as Knative's Service does, but not a group."""
    kind = KINDS.get(name) if isinstance(name, str) else None
    if kind is None or not api_version or not isinstance(api_version, str):
        return kind
    groups = group(api_version), group(kind.api)
    return kind if groups[0] == groups[1] or groups in _MOVED_GROUPS else None


@cache
def mistyped(name: str, api_version: str) -> tuple[str, str] | None:
    """The field at fault and the cause, if this can only be a slip for a kind that schedwhy reads."""
    own = group(api_version)
    if not api_version or kind_of(name, api_version):
        return None
    # A custom resource's group always has a dot.
    if name in KINDS and "." not in own:
        return "apiVersion", f"{api_version} has no {name}; write {KINDS[name].api}"
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name))).removesuffix("s")
    for meant in closest(letters, (kind.__name__ for kind in ALL if group(kind.api) == own), cutoff=0.9):
        return "kind", f"{api_version} has no {name}; write {meant}"
    return None
