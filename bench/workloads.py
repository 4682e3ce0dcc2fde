"""The other inputs of the benchmark: manifests, pending pods, and cluster shapes that could turn quadratic."""

from collections.abc import Callable, Iterator

from bench.make_cluster import HOST, TIME, ZONE, Object, objects, pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def deployment(number: int, replicas: int) -> Object:
    """With anti-affinity on the hostname and a zone spread."""
    model = pod("web", "default", 1_000_000 + 10 * number, f"{100 + number % 400}m", "service")
    del model["spec"]["priority"]
    model["spec"]["topologySpreadConstraints"][0]["maxSkew"] = 1
    labels = {"app": model["metadata"]["labels"]["app"]}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": model["spec"]},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"web-{number}", "namespace": "default"},
        "spec": spec,
    }


def pending_pods() -> Iterator[Object]:
    """1,000 pods of 50 workloads: too big, wrongly selected, untolerated, able to preempt, and fitting."""
    for number in range(1000):
        workload = number % 50
        cpu, priority = [
            ("12", "batch"),
            ("500m", "service"),
            ("500m", "service"),
            ("7", "urgent"),
            ("500m", "service"),
        ][workload % 5]
        waiting = pod(f"waiting-{workload}-{number}", f"team-{workload % 49}", 2_000_000 + workload, cpu, priority)
        waiting["spec"]["nodeSelector"] = {1: {"pool": "genral-1"}, 2: {"pool": "gpu"}}.get(workload % 5, {})
        owner = {
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "name": f"waiting-{workload}",
            "uid": str(workload),
            "controller": True,
        }
        waiting["metadata"]["ownerReferences"] = [owner]
        yield waiting


def anti_affinity(nodes: int) -> Iterator[Object]:
    """Every pod has required anti-affinity."""
    for obj in objects(nodes):
        if obj["kind"] == "Pod":
            term = {"labelSelector": {"matchLabels": {"app": obj["metadata"]["labels"]["app"]}}, "topologyKey": HOST}
            obj["spec"].setdefault("affinity", {}).setdefault("podAntiAffinity", {})[REQUIRED] = [term]
        yield obj


def namespace_selectors(nodes: int) -> Iterator[Object]:
    """500 namespaces, and every anti-affinity term selects half of them."""
    for number in range(500):
        yield {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": f"space-{number}", "labels": {"half": str(number % 2)}},
        }
    for obj in anti_affinity(nodes):
        if obj["kind"] == "Pod":
            obj["spec"]["affinity"]["podAntiAffinity"][REQUIRED][0]["namespaceSelector"] = {
                "matchLabels": {"half": "0"}
            }
            if "nodeName" in obj["spec"]:
                obj["metadata"]["namespace"] = f"space-{int(obj['metadata']['labels']['app'][4:]) % 500}"
        yield obj


def _volume(name: str, affinity: tuple[str, str], phase: str) -> Object:
    term = {"matchExpressions": [{"key": affinity[0], "operator": "In", "values": [affinity[1]]}]}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "10Gi"}, "storageClassName": "disk"}
    spec |= {
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": spec,
        "status": {"phase": phase},
    }


def volumes(nodes: int) -> Iterator[Object]:
    """Two volumes a node: one in use, and one free local volume that the pending pods can bind."""
    api = "storage.k8s.io/v1"
    yield {
        "apiVersion": api,
        "kind": "StorageClass",
        "metadata": {"name": "disk"},
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    used = 0
    for obj in objects(nodes):
        meta, running = obj["metadata"], "nodeName" in obj.get("spec", {})
        if obj["kind"] == "Node":
            yield _volume(f"free-{meta['name']}", (HOST, meta["name"]), "Available")
            driver = {"name": "disk.example.com", "allocatable": {"count": 25}}
            yield {
                "apiVersion": api,
                "kind": "CSINode",
                "metadata": {"name": meta["name"]},
                "spec": {"drivers": [driver]},
            }
        elif obj["kind"] == "Pod" and (not running or used < nodes):
            spec = {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": "disk",
                "resources": {"requests": {"storage": "5Gi"}},
            }
            own = {"name": meta["name"], "namespace": meta["namespace"]}
            if running:
                used += 1
                yield _volume(meta["name"], (ZONE, "z0"), "Bound")
                spec, own = (
                    spec | {"volumeName": meta["name"]},
                    own | {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                )
            yield {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": own, "spec": spec}
            obj["spec"]["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": meta["name"]}})
        yield obj


def _fields(value: object) -> Object:
    if isinstance(value, dict):
        return {".": {}} | {f"f:{key}": _fields(item) for key, item in value.items()}
    keyed = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
    return {f'k:{{"name":"{item.get("name", position)}"}}': _fields(item) for position, item in enumerate(keyed)}


def managed_fields(nodes: int) -> Iterator[Object]:
    """A field set for every field, as the API server keeps them."""
    for obj in objects(nodes):
        if obj["kind"] == "Pod":
            entry = {"apiVersion": "v1", "fieldsType": "FieldsV1", "operation": "Update", "time": TIME}
            obj["metadata"]["managedFields"] = [
                entry | {"manager": part, "fieldsV1": {f"f:{part}": _fields(obj[part])}} for part in ("spec", "status")
            ]
        yield obj


SHAPES: dict[str, Callable[[int], Iterator[Object]]] = {
    "all pods with required anti-affinity": anti_affinity,
    "500 namespaces with namespace selectors": namespace_selectors,
    "two volumes a node": volumes,
    "managedFields": managed_fields,
}
