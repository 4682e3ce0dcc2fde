"""Aim a pod's fix at its workload, and prove it through the rollout that the patch starts."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from schedwhy.admission.limit_ranger import enforce_limits
from schedwhy.admission.plugins import Forbidden
from schedwhy.api.kinds import KINDS
from schedwhy.api.pod import Pod
from schedwhy.api.untyped import plain
from schedwhy.api.well_known import NOT_READY, UNREACHABLE
from schedwhy.api.workloads import DaemonSet, Deployment, Job, Workload
from schedwhy.cluster.owners import Owner, owners
from schedwhy.cluster.pod_index import by_owner
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.fixes import commands
from schedwhy.fixes.changes import apply_to_cluster, spec_edits
from schedwhy.fixes.patches import DoesNotApply, Operation, patch, patched
from schedwhy.fixes.search import ROLLOUT, Solution
from schedwhy.framework.evidence import kubectl
from schedwhy.framework.remedy import Edit, Remedy
from schedwhy.plugins.scheduling_gates import GATE
from schedwhy.scheduler import Scheduler
from schedwhy.workloads.controller import Controller
from schedwhy.workloads.simulation import Plan, Simulation


class Delivery(NamedTuple):
    commands: list[str]
    # What becomes of the whole workload.
    rollout: str | None = None
    complete: bool = True


def _pace(unavailable: int) -> dict[str, int]:
    return {"maxSurge": 0, "maxUnavailable": unavailable}


def freer_strategy(workload: Workload, unavailable: int = 1) -> list[Edit]:
    """Edits that let an old pod leave before its replacement starts."""
    field = "strategy" if isinstance(workload, Deployment) else "updateStrategy"
    return (
        [Edit("set", ("spec", field, "rollingUpdate"), _pace(unavailable))]
        if isinstance(workload, Deployment | DaemonSet)
        else []
    )


def pace_command(kind: str, namespace: str, name: str, unavailable: int = 1) -> str:
    field = "strategy" if kind == "Deployment" else "updateStrategy"
    body = commands.as_json({"spec": {field: {"rollingUpdate": _pace(unavailable)}}})
    return kubectl("patch", kind.lower(), name, "-p", body, namespace=namespace)


def with_template_edits(workload: Workload, edits: Sequence[Edit]) -> tuple[list[Operation], Workload]:
    operations, changed = patched(workload, (*workload.template_path, "spec"), edits)
    if operations and changed.spec.template_digest:  # a snapshot's digest is that of the old template
        changed = replace(changed, spec=replace(changed.spec, template_digest=f"0{changed.spec.template_digest[:-1]}"))
    return operations, changed


def _patch_commands(owner: Owner, operations: list[Operation], edits: Sequence[Edit]) -> list[str]:
    short = commands.set_resources(owner.kind, owner.namespace, owner.name, edits)
    return short or [commands.patch_command(owner.kind, owner.namespace, owner.name, operations)]


def _unproven(owner: Owner, pod: Pod, edits: Sequence[Edit]) -> Delivery:
    """Without the workload, its template is taken to be the pod less what admission adds."""
    if not issubclass(KINDS.get(owner.kind, Pod), Workload) or owner.kind in ("Job", "CronJob"):
        return Delivery([], f"make the change in the pod template of {owner}; its rollout is not simulated")
    own = tuple(
        t for t in pod.spec.tolerations if not (t.key in (NOT_READY, UNREACHABLE) and t.toleration_seconds == 300)
    )
    document = {"spec": {"template": {"spec": plain(replace(pod.spec, tolerations=own))}}}
    steps = _patch_commands(owner, patch(document, ("spec", "template", "spec"), edits)[0], edits)
    if owner.kind not in ("Deployment", "DaemonSet"):
        steps.append(kubectl("delete", "pod", pod.name, namespace=pod.namespace))
    return Delivery(steps, f"the input lacks {owner}, so its rollout is not simulated")


def _simulate(scheduler: Scheduler, snapshot: Snapshot, workload: Workload) -> Controller:
    return Simulation(scheduler, snapshot, Plan((workload,))).controllers[0]


def _waiting(snapshot: Snapshot, pod: Pod) -> list[Pod]:
    home = pod.namespace, pod.metadata.controller
    return [other for other in snapshot.pending.values() if (other.namespace, other.metadata.controller) == home]


def _roll_out(
    scheduler: Scheduler,
    snapshot: Snapshot,
    pod: Pod,
    owner: Owner,
    workload: Workload,
    edits: Sequence[Edit],
    free: bool,
) -> Delivery | None:
    operations, changed = with_template_edits(workload, edits)
    steps = _patch_commands(owner, operations, edits) if edits else []
    if isinstance(workload, Job) and edits:
        steps = [commands.recreate_job(workload, edits)]
        own = [info.pod for info in snapshot.pods_by(by_owner, owner[:3])] + _waiting(snapshot, pod)
        snapshot = snapshot.with_changes(delete=[workload, *own])
    result = None if free else _simulate(scheduler, snapshot, changed)
    pacing: list[str] = []
    # Pending replicas already count as unavailable.
    for unavailable in (1, 1 + len(_waiting(snapshot, pod))):
        pace = freer_strategy(changed, unavailable)
        if result and (result.complete or not pace or workload.spec.strategy.type == "Recreate"):
            break
        freer = _simulate(scheduler, snapshot, patched(changed, (), pace)[1])
        if not result or freer.placed > result.placed:
            result, pacing = freer, [pace_command(*owner[:3], unavailable)]
    assert result
    steps, paced = pacing + steps, bool(pacing) and not free
    # Some controllers never replace a pod that is stuck on the old template.
    if stuck := [replica.pod for replica in result.old() if replica.pending and not isinstance(workload, Deployment)]:
        steps.append(kubectl("delete", "pod", *(p.name for p in stuck), namespace=pod.namespace))
        result = _simulate(scheduler, snapshot.with_changes(delete=stuck), changed)
    if edits and not result.placed:
        return None
    running = result.placed + result.holds_back()
    text = (
        f"all {running} of its replicas then run"
        if result.complete
        else f"only {running} of its {result.wanted} replicas then run"
    )
    if paced:
        text += ", once the rollout may stop an old pod first"
    return Delivery(steps, text if result.wanted > 1 or paced else None, result.complete)


def deliver(scheduler: Scheduler, snapshot: Snapshot, pod: Pod, solution: Solution) -> Delivery | None:
    """None if the fix works for the pod but cannot be carried out through its workload."""
    remedies: Sequence[Remedy] = solution.remedies
    edits, chain = spec_edits(remedies), owners(snapshot, pod)
    steps = list(commands.cluster_commands(remedies))
    # A CronJob's pending pod belongs to one Job, and a webhook's gate is not in any template.
    owner = chain[0] if chain and chain[0].kind == "Job" else chain[-1] if chain else None
    if owner is None or any(remedy.kind == GATE for remedy in remedies):
        try:
            enforce_limits(solution.applied.pod.spec, pod.namespace, snapshot) if not commands.in_place(edits) else None
        except Forbidden:
            return None
        own = solution.applied.changes[0].patch if edits else None
        return Delivery([*steps, commands.change_pod(pod, own, solution.applied.pod, edits)] if own else steps)
    free = any(remedy.kind == ROLLOUT for remedy in remedies)
    try:
        if owner.workload is None:
            delivery = _unproven(owner, pod, edits) if edits else Delivery([pace_command(*owner[:3])] if free else [])
            if any(remedy.siblings for remedy in remedies):  # the old replicas must make way
                if owner.kind != "Deployment":
                    return None
                delivery.commands.insert(0, pace_command(*owner[:3], 1 + len(_waiting(snapshot, pod))))
        else:
            changed = apply_to_cluster(snapshot, [remedy for remedy in remedies if remedy.kind != ROLLOUT])[0]
            delivery = _roll_out(scheduler, changed, pod, owner, owner.workload, edits, free) or Delivery(
                [], None, False
            )
            if edits and not delivery.commands:
                return None
    except DoesNotApply:
        delivery = Delivery(
            [],
            f"the template of {owner} lacks this part of the pod, so change it where it is added, perhaps a webhook",
            False,
        )
    return delivery._replace(commands=steps + delivery.commands)
