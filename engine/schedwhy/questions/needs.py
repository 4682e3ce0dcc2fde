"""Which kinds a question needs from a live cluster."""

from collections.abc import Iterable

from schedwhy.api import kinds, policy
from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.pod import Pod, PodSpec
from schedwhy.api.store import Store
from schedwhy.api.workloads import Deployment, ReplicaSet, Workload
from schedwhy.questions.subjects import workload_kind

FIRST: tuple[type[Object], ...] = (Node, Pod)
_ALWAYS = (policy.Namespace, policy.Service, policy.PriorityClass, policy.PodDisruptionBudget)


def for_specs(specs: Iterable[PodSpec]) -> list[type[Object]]:
    needed: list[type[Object]] = [*_ALWAYS, policy.LimitRange]
    for spec in specs:
        if any(volume.persistent_volume_claim or volume.ephemeral or volume.in_tree for volume in spec.volumes):
            needed += kinds.STORAGE
        if spec.resource_claims:
            needed += kinds.DEVICES
    return list(dict.fromkeys(needed))


def for_pods(pods: list[Pod]) -> list[type[Object]]:
    """A workload's fix is proven through its rollout, which takes the workload and admission."""
    needed: list[type[Object]] = [*for_specs(pod.spec for pod in pods), policy.Event]
    for owner in {pod.metadata.controller for pod in pods}:
        kind = owner and kinds.kind_of(owner.kind, owner.api_version)
        if kind and issubclass(kind, Workload):
            needed += [kind, policy.ResourceQuota, policy.RuntimeClass, *([Deployment] if kind is ReplicaSet else [])]
    return needed


def for_manifest(objects: Iterable[Object], store: Store, moves_pods: bool) -> list[type[Object]]:
    """`moves_pods` is for a drain or new nodes, which can involve any pod of the cluster."""
    workloads = [obj for obj in objects if isinstance(obj, Workload)]
    specs = [obj.spec for obj in objects if isinstance(obj, Pod)] + [workload.template().spec for workload in workloads]
    needed = [*for_specs(specs), *kinds.ADMISSION, *map(type, workloads), ReplicaSet]
    if any(workload.spec.volume_claim_templates for workload in workloads):
        needed += kinds.STORAGE
    return needed + [*for_pods(list(store.of(Pod).values())), kinds.KINDS["DaemonSet"]] * moves_pods


def for_explain(store: Store, names: list[str]) -> list[type[Object]]:
    """For the named pods; for a workload or for triage, the pending ones."""
    named = {name.rpartition("/")[2] for name in names}
    workloads = [kind for name in names if "/" in name and (kind := workload_kind(name.partition("/")[0]))]
    waiting = bool(workloads) or not names
    pods = [pod for pod in store.of(Pod).values() if pod.name in named or (waiting and pod.status.phase == "Pending")]
    return [*for_pods(pods), *workloads, *((Deployment, ReplicaSet) if waiting else ())]
