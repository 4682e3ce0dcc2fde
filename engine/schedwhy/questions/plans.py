"""A dry-run's command line, turned into a plan."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from schedwhy.api.kinds import group
from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.selector_syntax import parse_selector
from schedwhy.api.untyped import at
from schedwhy.api.workloads import CronJob, DaemonSet, Job, Workload
from schedwhy.cluster.nodeset import NodeSet
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.errors import InputError
from schedwhy.questions.subjects import node_number, not_found, workload_kind
from schedwhy.sources.decoder import Manifest
from schedwhy.sources.dumps import read_dumps
from schedwhy.workloads.new_nodes import NodeRequest

_MOST_NEW_NODES = 5000
_BUILT_IN_GROUPS = ("", "apps", "batch", "policy", "autoscaling", "extensions")
_POD_WORDS = {
    "replicas",
    "instances",
    "template",
    "podTemplate",
    "containers",
    "image",
    "resources",
    "nodeSets",
    "chart",
}


def _may_create_pods(document: Any) -> bool:
    api_group = group(str(at(document, ("apiVersion",))))
    if api_group in _BUILT_IN_GROUPS or api_group.endswith(".k8s.io"):
        return False
    level = [at(document, ("spec",))]
    for _ in range(3):
        maps = [value for value in level if isinstance(value, dict)]
        if any(not _POD_WORDS.isdisjoint(value) for value in maps):
            return True
        level = [inner for value in maps for inner in value.values()]
    return False


def read_manifest(paths: Sequence[str]) -> Manifest:
    manifest = Manifest([], [], [])
    read_dumps(paths, manifest=manifest)
    return manifest


def not_simulated(manifest: Manifest) -> list[str]:
    """The custom resources that may create pods."""
    return [f"{d['kind']}/{at(d, ('metadata', 'name'))}" for d in manifest.others if _may_create_pods(d)]


def as_applied(objects: Sequence[Object], namespace: str, replicas: int | None) -> tuple[Object, ...]:
    """With the namespace filled in and `--replicas` applied. A later copy of an object replaces an earlier one."""
    applied: dict[tuple[str, str], Object] = {}
    for obj in objects:
        if obj.namespaced and not obj.metadata.namespace:
            obj = replace(obj, metadata=replace(obj.metadata, namespace=namespace))
        if replicas is not None and isinstance(obj, Workload) and not isinstance(obj, DaemonSet | CronJob):
            scale = {"parallelism": replicas} if isinstance(obj, Job) else {"replicas": replicas}
            obj = replace(obj, spec=replace(obj.spec, **scale))
        applied[obj.kind, obj.key] = obj
    return tuple(applied.values())


def keep_scale(manifest: tuple[Object, ...], snapshot: Snapshot) -> tuple[Object, ...]:
    """`kubectl apply` leaves the replicas of a workload alone when the manifest names none, as under an autoscaler."""

    def scaled(obj: Object) -> Object:
        existing = snapshot.of(type(obj)).get(obj.key)
        if isinstance(obj, Workload) and isinstance(existing, Workload) and obj.spec.replicas is None:
            return replace(obj, spec=replace(obj.spec, replicas=existing.spec.replicas))
        return obj

    return tuple(map(scaled, manifest))


def stored_workload(snapshot: Snapshot, text: str, namespace: str | None) -> Workload:
    """`KIND/NAME` or `KIND/NAMESPACE/NAME`."""
    word, *scope, name = text.split("/") if "/" in text else ("", text)
    kind = workload_kind(word)
    if kind is None or len(scope) > 1:
        raise InputError(f"--workload {text}: write KIND/NAME, such as deployment/web")
    namespace = "".join(scope) or namespace or snapshot.store.default_namespace
    found = [
        workload
        for workload in snapshot.of(kind).values()
        if workload.name == name and namespace in ("", workload.namespace)
    ]
    if len(found) > 1:
        raise InputError(f"--workload {text}: several namespaces have one; add -n")
    if not found:
        raise not_found(snapshot, kind, name, namespace)
    return found[0]


def nodes_to_drain(snapshot: Snapshot, text: str) -> NodeSet:
    nodes = snapshot.nodes
    if text in nodes.numbers or not (set(text) & set("=!<>(") or nodes.having(text)):
        return 1 << node_number(snapshot, text)
    if selected := nodes.meeting_all(parse_selector(text).requirements):
        return selected
    raise InputError(f"--drain: no node matches {text}")


def node_requests(snapshot: Snapshot, text: str) -> list[NodeRequest]:
    """`LIKE[:N]`, where LIKE is a node's name or a file of nodes."""
    like, _, number = text.rpartition(":")
    like, copies = (like, int(number)) if like and number.isdecimal() else (text, 1)
    if not 0 < copies <= _MOST_NEW_NODES:
        raise InputError(f"--add-node {text}: the count must be from 1 to {_MOST_NEW_NODES:,}")
    if like in snapshot.nodes.numbers or not os.path.exists(like):
        return [NodeRequest(snapshot.nodes.objects[node_number(snapshot, like)], copies)]
    if models := read_dumps([like]).of(Node):
        return [NodeRequest(model, copies) for model in models.values()]
    raise InputError(f"{like}: the file has no Node")
