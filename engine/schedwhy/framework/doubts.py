"""Reasons why no node can be said to pass, whatever the filters found."""

from schedwhy.api.pod import DEFAULT_SCHEDULER, Pod
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.evidence import MissingData
from schedwhy.framework.filtering import INPUT, Finding
from schedwhy.framework.interface import Status, everywhere, unknown_without
from schedwhy.framework.profile import Profile


def foreign_scheduler(pod: Pod, profile: Profile) -> MissingData | None:
    name = pod.spec.scheduler_name or DEFAULT_SCHEDULER
    if name == profile.name:
        return None
    return MissingData(f"its scheduler is {name}, which has no profile here; pass that scheduler's --scheduler-config")


def input_doubts(pod: Pod, snapshot: Snapshot, profile: Profile) -> list[Finding]:
    doubts = [unknown_without(snapshot, "know how full the nodes are", Pod)]
    if pod.spec.workload_ref is not None or pod.spec.scheduling_group is not None:
        gang = MissingData("the pod is scheduled as part of a group, and gang scheduling is not modelled")
        doubts.append(everywhere(snapshot, Status.UNKNOWN, "", gang))
    return [Finding(INPUT, doubt) for doubt in doubts if doubt]
