"""The kinds that schedwhy reads."""

from schedwhy.api import devices, policy, storage
from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.pod import Pod
from schedwhy.api.workloads import WORKLOADS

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
