"""Reasons why the input cannot settle a decision, whatever the filters found."""

from schedwhy.api.pod import Pod
from schedwhy.api.policy import PriorityClass, RuntimeClass
from schedwhy.cluster.nodeset import NodeSet
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.evidence import MissingData
from schedwhy.framework.filtering import INPUT, Finding
from schedwhy.framework.interface import Status, everywhere, unknown_without
from schedwhy.versions import Behaviour


def input_doubts(pod: Pod, snapshot: Snapshot) -> list[Finding]:
    spec, unmodelled = pod.spec, []
    doubts = [unknown_without(snapshot, "know how full the nodes are", Pod)]
    if spec.runtime_class_name and not pod.metadata.uid and not snapshot.get(RuntimeClass, spec.runtime_class_name):
        doubts.append(unknown_without(snapshot, "add the overhead and selector of its runtime class", RuntimeClass))
    if spec.workload_ref is not None or spec.scheduling_group is not None:
        unmodelled.append("the pod is scheduled as part of a group, and gang scheduling is not modelled")
    if spec.resource_claims and not snapshot.release.has(Behaviour.DYNAMIC_RESOURCES):
        unmodelled.append(
            f"it has resource claims, which Kubernetes {snapshot.release} reads only with --feature-gates"
            " DynamicResourceAllocation=true"
        )
    doubts += [everywhere(snapshot, Status.UNKNOWN, "", MissingData(why)) for why in unmodelled]
    return [Finding(INPUT, doubt) for doubt in doubts if doubt]


def priority_doubt(pod: Pod, snapshot: Snapshot, resolvable: NodeSet) -> Finding | None:
    unranked = snapshot.store.unranked or (pod.spec.priority is None and pod.spec.priority_class_name)
    doubt = unknown_without(snapshot, "know whom it may evict", PriorityClass) if unranked and resolvable else None
    return doubt and Finding(INPUT, doubt)
