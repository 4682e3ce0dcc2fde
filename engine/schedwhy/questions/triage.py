"""Many pods at once: those with the same scheduling inputs are solved once."""

from collections.abc import Hashable
from typing import NamedTuple

from schedwhy.api.pod import Pod, scheduling_inputs
from schedwhy.cluster.owners import owner_of
from schedwhy.diagnosis.groups import subject
from schedwhy.diagnosis.recorded import stuck_on_node
from schedwhy.framework.cycle import Outcome
from schedwhy.questions.explanation import Explanation, explain_pod
from schedwhy.questions.subjects import Subjects
from schedwhy.scheduler import Scheduler


class PodGroup(NamedTuple):
    workload: str
    pods: list[Pod]
    # None for pods that have a node, and are Pending for `status`.
    explanation: Explanation | None
    status: str = ""

    @property
    def since(self) -> str | None:
        return min(
            (pod.metadata.creation_timestamp for pod in self.pods if pod.metadata.creation_timestamp), default=None
        )


class Report:
    """The answer to `explain`."""

    def __init__(self, scheduler: Scheduler, subjects: Subjects, triage: bool) -> None:
        self.scheduler, self.triage = scheduler, triage
        self.never_created, self.notes = subjects.never_created, subjects.notes
        self.scope, self.left_out = subjects.scope, subjects.left_out
        self.knows_pods = scheduler.snapshot.knows(Pod)
        self.on_nodes: list[Pod] = []
        alike: dict[Hashable, list[Pod]] = {}
        for pod in subjects.pods.values():
            if triage and pod.spec.node_name:
                self.on_nodes.append(pod)
            else:
                alike.setdefault(pod.key if pod.spec.node_name else scheduling_inputs(pod), []).append(pod)
        self.explanations = []
        for first, *rest in alike.values():
            self.explanations.append(explain_pod(scheduler, first, quick=triage and len(alike) > 1))
            self.explanations[-1].alike = rest

    def groups(self) -> list[PodGroup]:
        """By workload and cause, the largest first."""
        snapshot = self.scheduler.snapshot
        groups: dict[Hashable, PodGroup] = {}
        for explanation in self.explanations:
            assert explanation.stored
            workload = str(owner_of(snapshot, explanation.stored))
            key = (
                workload,
                explanation.outcome,
                tuple(subject(evidence) for evidence, _ in explanation.diagnosis.cause.leads),
            )
            groups.setdefault(key, PodGroup(workload, [], explanation)).pods.extend(
                [explanation.stored, *explanation.alike]
            )
        for pod in self.on_nodes:
            workload, status = str(owner_of(snapshot, pod)), stuck_on_node(pod, snapshot) or ""
            groups.setdefault((workload, status), PodGroup(workload, [], None, status)).pods.append(pod)
        return sorted(groups.values(), key=lambda group: (group.explanation is None, -len(group.pods), group.workload))

    @property
    def exit_status(self) -> int:
        outcomes = {explanation.outcome for explanation in self.explanations}
        if self.never_created or outcomes - {Outcome.SCHEDULABLE, Outcome.UNKNOWN}:
            return 1
        return 3 if Outcome.UNKNOWN in outcomes or not (outcomes or self.knows_pods) else 0
