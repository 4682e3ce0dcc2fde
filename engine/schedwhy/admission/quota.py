"""The ResourceQuota admission plugin, with a running total."""

from schedwhy.admission.limit_ranger import pod_totals
from schedwhy.admission.plugins import Forbidden, is_best_effort
from schedwhy.api.pod import Pod, PodSpec
from schedwhy.api.policy import ResourceQuota, ScopeRequirement
from schedwhy.api.quantity import canonical, is_bytes
from schedwhy.api.requests import Amounts, is_extended, summed, thousandths
from schedwhy.api.selectors import Requirement
from schedwhy.api.storage import PersistentVolumeClaim
from schedwhy.cluster.pod_index import by_namespace
from schedwhy.cluster.snapshot import Snapshot

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
Charged = Pod | PersistentVolumeClaim


def _usage(obj: Charged) -> Amounts:
    if isinstance(obj, PersistentVolumeClaim):
        own = {"persistentvolumeclaims": 1000, "requests.storage": obj.size * 1000}
        by_class = {f"{obj.storage_class}.storageclass.storage.k8s.io/{name}": size for name, size in own.items()}
        return own | by_class | {"count/persistentvolumeclaims": 1000}
    requests, limits = pod_totals(obj.spec)
    overhead = thousandths(obj.spec.overhead)
    usage = {"pods": 1000, "count/pods": 1000}
    for name, size in summed(requests, overhead).items():
        usage |= {f"requests.{name}": size} if is_extended(name) else {name: size, f"requests.{name}": size}
    return usage | {f"limits.{name}": size + overhead.get(name, 0) for name, size in limits.items() if name in _COMPUTE}


def _crosses_namespaces(spec: PodSpec) -> bool:
    sides = spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity
    terms = (term for side in sides for term in (*side.required, *(wish.pod_affinity_term for wish in side.preferred)))
    return any(term.namespaces or term.namespace_selector for term in terms)


def _in_scope(quota: ResourceQuota, obj: Charged) -> bool:
    rules = (*map(ScopeRequirement, quota.spec.scopes), *quota.spec.scope_selector.match_expressions)
    if not rules or not isinstance(obj, Pod):
        return not rules
    deadline, best_effort = obj.spec.active_deadline_seconds is not None, is_best_effort(obj.spec)
    facts = {
        "Terminating": deadline,
        "NotTerminating": not deadline,
        "BestEffort": best_effort,
        "NotBestEffort": not best_effort,
        "CrossNamespacePodAffinity": _crosses_namespaces(obj.spec),
    }
    return all(
        (
            Requirement("", rule.operator, rule.values).admits(obj.spec.priority_class_name or None)
            if rule.scope_name == "PriorityClass"
            else facts.get(rule.scope_name, False)
        )
        for rule in rules
    )


def _shown(amounts: Amounts, names: list[str]) -> str:
    return ",".join(f"{name}={canonical(amounts.get(name, 0), is_bytes(name))}" for name in names)


class Quotas:
    """Make it before the first change: a quota without a status is counted from the snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.used = {key: self._counted(quota) for key, quota in snapshot.of(ResourceQuota).items()}

    def _counted(self, quota: ResourceQuota) -> Amounts:
        recorded = thousandths(quota.status.used)
        if quota.spec.hard.keys() <= recorded.keys():
            return recorded
        pending = (pod for pod in self.snapshot.pending.values() if pod.namespace == quota.namespace)
        running = (info.pod for info in self.snapshot.pods_by(by_namespace, quota.namespace))
        objects: list[Charged] = [
            *pending,
            *running,
            *self.snapshot.in_namespace(PersistentVolumeClaim, quota.namespace),
        ]
        return summed(*(_usage(obj) for obj in objects if _in_scope(quota, obj))) | recorded

    def _covering(self, obj: Charged) -> list[ResourceQuota]:
        return [quota for quota in self.snapshot.in_namespace(ResourceQuota, obj.namespace) if _in_scope(quota, obj)]

    def charge(self, obj: Charged) -> None:
        """Raises Forbidden, and then charges nothing."""
        quotas = self._covering(obj)
        for quota in quotas:
            if isinstance(obj, Pod) and not obj.spec.resources:
                _require_amounts(quota, obj.spec)
        for quota in quotas:
            hard, used, usage = thousandths(quota.spec.hard), self.used[quota.key], _usage(obj)
            if over := sorted(
                name for name in hard if usage.get(name) and used.get(name, 0) + usage[name] > hard[name]
            ):
                raise Forbidden(
                    f"exceeded quota: {quota.name}, requested: {_shown(usage, over)}, used: {_shown(used, over)},"
                    f" limited: {_shown(hard, over)}"
                )
        self._count(obj, quotas, 1)

    def release(self, pod: Pod) -> None:
        self._count(pod, self._covering(pod), -1)

    def _count(self, obj: Charged, quotas: list[ResourceQuota], sign: int) -> None:
        for quota in quotas:
            self.used[quota.key] = summed(
                self.used[quota.key], {name: sign * size for name, size in _usage(obj).items()}
            )


def _require_amounts(quota: ResourceQuota, spec: PodSpec) -> None:
    faults = []
    for name in sorted(quota.spec.hard):
        side, _, resource = name.rpartition(".")
        if resource in ("cpu", "memory") and side in ("", "requests", "limits"):
            bare = sorted(
                c.name
                for c in spec.all_containers
                if resource not in (c.resources.limits if side == "limits" else c.resources.requests)
            )
            faults += [f"{name} for: {','.join(bare)}"] if bare else []
    if faults:
        raise Forbidden(f"failed quota: {quota.name}: must specify {'; '.join(faults)}")
