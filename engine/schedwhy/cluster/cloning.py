"""A new node like an existing one, with what comes with it."""

from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from schedwhy.api.devices import ResourceSlice
from schedwhy.api.meta import Labels, Object, ObjectMeta
from schedwhy.api.node import Node, NodeSpec
from schedwhy.api.pod import Pod
from schedwhy.api.storage import CSINode
from schedwhy.api.well_known import HOSTNAME, is_transient
from schedwhy.cluster.snapshot import Snapshot


class NewNode(NamedTuple):
    node: Node
    slices: list[ResourceSlice]
    csi: list[CSINode]
    daemons: list[Pod]

    @property
    def objects(self) -> list[Object]:
        return [self.node, *self.slices, *self.csi, *self.daemons]


def free_names(snapshot: Snapshot, like: str, wanted: int) -> list[str]:
    names = (f"{like[:50].rstrip('-.')}-new{number if number > 1 else ''}" for number in count(1))
    unused = (name for name in names if name not in snapshot.nodes.numbers)
    return [next(unused) for _ in range(wanted)]


def fresh_copy(model: Node, name: str, labels: Labels | None = None) -> Node:
    """A healthy, uncordoned node of the same kind, with no images yet."""
    own = {key: name if value == model.name else value for key, value in model.metadata.labels.items()}
    taints = tuple(taint for taint in model.spec.taints if not is_transient(taint.key))
    status = replace(model.status, allocatable=model.allocatable, capacity=model.allocatable, conditions=(), images=())
    return Node(
        ObjectMeta(name, labels=own | {HOSTNAME: name} | (labels or {})), spec=NodeSpec(taints=taints), status=status
    )


def node_like(snapshot: Snapshot, like: int, name: str, labels: Labels | None = None) -> NewNode:
    model = snapshot.nodes.objects[like]
    slices = [
        ResourceSlice(
            ObjectMeta(f"{name}-{number}"),
            spec=replace(old.spec, node_name=name, pool=replace(old.spec.pool, name=f"{name}-{old.spec.pool.name}")),
        )
        for number, old in enumerate(s for s in snapshot.of(ResourceSlice).values() if s.spec.node_name == model.name)
    ]
    csi = snapshot.get(CSINode, model.name)
    daemons = [
        replace(
            info.pod,
            metadata=replace(info.pod.metadata, name=f"{info.pod.name}-{name}"),
            spec=replace(info.pod.spec, node_name=name),
        )
        for info in snapshot.pods_on[like]
        if info.pod.is_daemon and not info.pod.terminating
    ]
    renamed = [replace(csi, metadata=replace(csi.metadata, name=name))] if csi else []
    return NewNode(fresh_copy(model, name, labels), slices, renamed, daemons)
