"""A number of like pods: ReplicaSets, ReplicationControllers, Jobs, CronJobs and bare pods."""

from collections import Counter
from collections.abc import Iterable

from schedwhy.api.pod import DELETION_COST, Pod, PodTemplate
from schedwhy.api.selectors import integer
from schedwhy.api.workloads import CronJob, Job, Workload
from schedwhy.workloads.controller import Controller, Revision, owned_by, worth_creating
from schedwhy.workloads.world import Replica, World


class PodSet:
    """Keeps `desired` pods of one revision. Without a revision it can only shrink."""

    def __init__(self, world: World, name: str, revision: Revision | None, pods: Iterable[Pod] = ()) -> None:
        self.world, self.name, self.revision = world, name, revision
        self._replicas = [world.adopt(pod, (name, pod.namespace)) for pod in pods]
        self.desired = len(self._replicas)
        self._serial = 0

    @property
    def replicas(self) -> list[Replica]:
        self._replicas = [replica for replica in self._replicas if not replica.gone]
        return self._replicas

    @property
    def available(self) -> int:
        return sum(replica.ready for replica in self._replicas)

    def shrink(self, related: Iterable[Replica]) -> None:
        """In the ReplicaSet controller's order: pending, not ready, cheap, crowded, new."""
        if (extra := len(self.replicas) - self.desired) > 0:
            crowd = Counter(replica.node for replica in related)

            def keep(replica: Replica) -> tuple[bool, bool, int, int]:
                cost = integer(replica.pod.metadata.annotations.get(DELETION_COST)) or 0
                return replica.node is not None, replica.ready, cost, -crowd[replica.node]

            newest_first = self.replicas[::-1]
            for replica in sorted(newest_first, key=keep)[:extra]:
                self.world.delete(replica.pod)

    def grow(self) -> None:
        """Retry what is pending, then create and place pods one after another until one is stuck."""
        replicas = self.replicas
        self.world.schedule_all(replicas)
        pending = sum(replica.pending for replica in replicas)
        while (
            self.revision
            and len(replicas) < self.desired
            and worth_creating(self.world, self.revision.admitted.pod.namespace, pending)
        ):
            replica = self.revision.create(self.revision.pod(self._next_name()))
            if replica is None:
                return
            replicas.append(replica)
            pending += not self.world.schedule(replica)

    def _next_name(self) -> str:
        self._serial += 1
        return f"{self.name}-new{self._serial}"


def wanted_pods(workload: Workload) -> int:
    spec = workload.pod_source
    if not isinstance(workload, Job | CronJob):
        return 1 if spec.replicas is None else max(0, spec.replicas)
    parallelism = 1 if spec.parallelism is None else spec.parallelism
    return (
        0
        if spec.suspend or workload.spec.suspend
        else max(0, min(parallelism, parallelism if spec.completions is None else spec.completions))
    )


class CountController(Controller):
    """These kinds never replace a running pod. A CronJob is simulated as one run."""

    def __init__(self, world: World, workload: Workload, existing: Workload | None) -> None:
        super().__init__(world, workload)
        self.wanted, self.revision = wanted_pods(workload), Revision(world, workload, workload.template())
        pods = owned_by(world, workload.kind, workload.namespace, workload.name)
        changed = existing is not None and existing.digest() != workload.digest() and not isinstance(workload, CronJob)
        self.kept = PodSet(world, workload.name, None, pods if changed else ())
        self.pods = PodSet(world, workload.name, self.revision, () if changed else pods)
        self.frozen = changed and isinstance(workload, Job)
        if self.frozen:
            refusal = f'Job.batch "{workload.name}" is invalid: spec.template: field is immutable'
            self.revision.admitted = self.revision.admitted._replace(refusal=refusal)
        elif changed and pods:
            self.notes.append(f"A {workload.kind} does not replace its pods; those that run keep the old template.")

    def current(self) -> list[Replica]:
        return self.pods.replicas

    def old(self) -> list[Replica]:
        return self.kept.replicas

    def holds_back(self) -> int:
        return 0 if self.frozen else sum(replica.node is not None for replica in self.old())

    def sync(self) -> None:
        self.kept.desired = min(self.kept.desired, self.wanted)
        self.pods.desired = self.wanted - (0 if self.frozen else len(self.old()))
        for pods in (self.kept, self.pods):
            pods.shrink(self.old() + self.current())
            pods.grow()


class BarePod(Controller):
    def __init__(self, world: World, pod: Pod) -> None:
        super().__init__(world, pod)
        if existing := world.snapshot.store.of(Pod).get(pod.key):
            world.delete(existing)
            self.notes.append(
                "The pod exists, and most of a pod cannot be changed; it is simulated as deleted and created again."
            )
        self.wanted, self.revision = 1, Revision(world, pod, PodTemplate(pod.metadata, pod.spec))
        self.replica: Replica | None = None

    def current(self) -> list[Replica]:
        return [self.replica] if self.replica else []

    def sync(self) -> None:
        self.replica = self.replica or self.revision.create(self.revision.pod(self.workload.name))
        self.world.schedule_all(self.current())
