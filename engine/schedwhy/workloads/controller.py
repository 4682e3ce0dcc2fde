"""What all workload controllers share."""

from typing import NamedTuple

from msgspec.structs import replace

from schedwhy.admission.chain import admit
from schedwhy.admission.plugins import Forbidden
from schedwhy.api.meta import Labels, Object, ObjectMeta, OwnerReference
from schedwhy.api.pod import Pod, PodTemplate
from schedwhy.api.policy import ResourceQuota
from schedwhy.cluster.pod_index import by_owner
from schedwhy.workloads.world import Replica, World

# Pending pods are created beyond the first only to use up quota, and then no more than this.
_MOST_PENDING = 2000


class Revision:
    """One pod template, admitted once."""

    def __init__(self, world: World, owner: Object, template: PodTemplate, labels: Labels | None = None) -> None:
        self.world = world
        references = (
            ()
            if isinstance(owner, Pod)
            else (OwnerReference(owner.api, owner.kind, owner.name, owner.metadata.uid, True),)
        )
        meta = ObjectMeta(
            owner.name,
            namespace=owner.namespace,
            labels=template.metadata.labels | (labels or {}),
            annotations=template.metadata.annotations,
            owner_references=references,
        )
        self.admitted = admit(Pod(meta, spec=template.spec), world.snapshot, world.scheduler.settings.admission_plugins)
        self.refusal: str | None = None

    def pod(self, name: str) -> Pod:
        return replace(self.admitted.pod, metadata=replace(self.admitted.pod.metadata, name=name))

    def create(self, pod: Pod, target: int | None = None, shared: bool = True) -> Replica | None:
        """None if the API server refuses it. Pods that are not `shared` differ in more than name, labels and claims."""
        self.refusal = self.admitted.refusal
        if self.refusal:
            return None
        try:
            return self.world.create(pod, self if shared else pod.key, target)
        except Forbidden as refusal:
            self.refusal = str(refusal)
            return None


def owned_by(world: World, kind: str, namespace: str, name: str) -> list[Pod]:
    """The controller's pods that are not on their way out, oldest first."""
    running = [info.pod for info in world.snapshot.pods_by(by_owner, (kind, namespace, name))]
    pending = [
        pod
        for pod in world.snapshot.pending.values()
        if (owner := pod.metadata.controller) and (owner.kind, pod.namespace, owner.name) == (kind, namespace, name)
    ]
    return sorted(
        (pod for pod in running + pending if not pod.terminating),
        key=lambda pod: (pod.metadata.creation_timestamp or "", pod.name),
    )


def worth_creating(world: World, namespace: str, pending: int) -> bool:
    """Whether to create one more pod like those that are already stuck."""
    return not pending or (pending < _MOST_PENDING and bool(world.snapshot.in_namespace(ResourceQuota, namespace)))


class Step(NamedTuple):
    """A moment of a rollout."""

    old: int
    new: int
    pending: int


class Controller:
    """Drives one workload towards its spec. `current` pods are those of the applied template."""

    wanted: int
    revision: Revision

    def __init__(self, world: World, workload: Object) -> None:
        self.world, self.workload = world, workload
        self.title = f"{workload.kind}/{workload.key}"
        self.strategy = ""
        self.notes: list[str] = []
        self.steps: list[Step] = []

    def current(self) -> list[Replica]:
        raise NotImplementedError

    def old(self) -> list[Replica]:
        return []

    def sync(self) -> None:
        """One round of creating, deleting and scheduling."""
        raise NotImplementedError

    def holds_back(self) -> int:
        """How many of the wanted pods the strategy leaves on the old template on purpose."""
        return 0

    def run(self) -> None:
        """Until nothing more can happen."""
        clock = -1
        while clock != self.world.clock:
            clock = self.world.clock
            self._record()
            self.sync()
            self.world.start_pods()

    def _record(self) -> None:
        if self.strategy:
            everyone = self.old() + self.current()
            step = Step(sum(r.node is not None for r in self.old()), self.placed, sum(r.pending for r in everyone))
            self.steps += [step] if self.steps[-1:] != [step] else []

    @property
    def placed(self) -> int:
        return sum(replica.node is not None for replica in self.current())

    @property
    def complete(self) -> bool:
        return self.placed >= self.wanted - self.holds_back()

    def blocked(self) -> Replica | None:
        """The first pod that has no node."""
        return next((replica for replica in self.current() + self.old() if replica.pending), None)

    def as_scheduled(self, replica: Replica) -> Pod:
        return replica.pod
