"""A cluster in motion: pods are created, placed, evicted and deleted on one forked snapshot."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from schedwhy.admission.chain import forbidden
from schedwhy.admission.plugins import Forbidden
from schedwhy.admission.quota import Quotas
from schedwhy.api.meta import Object
from schedwhy.api.pod import Pod
from schedwhy.api.storage import PersistentVolumeClaim
from schedwhy.cluster.nodeset import first
from schedwhy.cluster.pod_index import PodInfo
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.cycle import Cycle, Outcome
from schedwhy.framework.profile import Profile
from schedwhy.scheduler import Scheduler
from schedwhy.workloads import claims

_CYCLES_KEPT = 8
_KUBELET_CHECKS = ("NodeName", "NodeAffinity", "NodePorts", "NodeResourcesFit")


class Replica:
    """One pod through its life in the simulation."""

    def __init__(self, pod: Pod, template: Hashable, node: int | None = None, target: int | None = None) -> None:
        self.pod, self.node = pod, node
        # Pods of one template share a cycle.
        self.template = template
        # The one node that a DaemonSet's pod is for.
        self.target = target
        self.ready = node is not None and pod.ready
        self.gone = False
        self.moved = False  # placed by the simulation
        self.outcome: Outcome | None = None

    @property
    def pending(self) -> bool:
        return self.node is None and not self.gone

    @property
    def interchangeable(self) -> bool:
        """If it cannot be placed, neither can another pod of its template."""
        return self.target is None and not self.pod.claims()


class Eviction(NamedTuple):
    victim: Pod
    by: str


class World:
    def __init__(self, scheduler: Scheduler, snapshot: Snapshot, may_evict: bool = True, score: bool = True) -> None:
        self.scheduler, self.snapshot, self.may_evict, self.score = scheduler, snapshot.fork(), may_evict, score
        self.quotas = Quotas(self.snapshot)
        self.evictions: list[Eviction] = []
        self.replicas: dict[str, Replica] = {}
        self._journal: list[tuple[PodInfo, int]] = []
        self._cycles: dict[Hashable, tuple[Cycle, int]] = {}
        self._stuck: dict[Hashable, tuple[int, Outcome]] = {}
        self._starting: list[Replica] = []
        # Rises with every change, so that a controller can tell whether anything happened.
        self.clock = 0

    def put(self, *objects: Object) -> None:
        """Change nodes or other objects. Every cycle starts afresh."""
        self.snapshot.put(*objects)
        self._cycles.clear()
        self.clock += 1

    def adopt(self, pod: Pod, template: Hashable, target: int | None = None) -> Replica:
        """Track a pod that the cluster already has."""
        node = self.snapshot.nodes.numbers.get(pod.spec.node_name)
        return self.replicas.setdefault(pod.key, Replica(pod, template, node, target))

    def create_claim(self, claim: PersistentVolumeClaim) -> None:
        """Raises Forbidden."""
        claim = claims.with_default_class(claim, self.snapshot)
        try:
            self.quotas.charge(claim)
        except Forbidden as cause:
            raise Forbidden(f'persistentvolumeclaims "{claim.name}" is forbidden: {cause}') from None
        self.snapshot.put(*claims.settled(claim, self.snapshot))

    def create(self, pod: Pod, template: Hashable, target: int | None = None) -> Replica:
        """The pod has been through admission, but for quota. Raises Forbidden."""
        try:
            self.quotas.charge(pod)
        except Forbidden as cause:
            raise Forbidden(forbidden(pod, cause)) from None
        for claim in claims.ephemeral_claims(pod):
            self.create_claim(claim)
        self.clock += 1
        replica = self.replicas[pod.key] = Replica(
            claims.with_device_claims(pod, self.snapshot), template, None, target
        )
        return replica

    def delete(self, pod: Pod) -> None:
        if info := self.snapshot.find(pod):
            self._journal.append((info, -1))
            claims.detach(pod, self.snapshot)
        self.snapshot.delete(pod)
        self.quotas.release(pod)
        self.clock += 1
        if replica := self.replicas.pop(pod.key, None):
            replica.gone, replica.node, replica.ready = True, None, False

    def _profile(self, pod: Pod) -> Profile:
        profile = self.scheduler.profile_for(pod)
        if not pod.spec.node_name:
            return profile
        # A pod with a nodeName bypasses the scheduler, and meets only the kubelet's own checks.
        kept = {
            point: tuple(p for p in plugins if p.name in _KUBELET_CHECKS) for point, plugins in profile.points.items()
        }
        return replace(profile, points=kept, extenders=())

    def _cycle(self, replica: Replica) -> Cycle:
        cycle, seen = self._cycles.pop(replica.template, (None, 0))
        if cycle is None or len(self._journal) - seen > len(self.snapshot.nodes):
            cycle = Cycle(replica.pod, self.snapshot, self._profile(replica.pod))
        else:
            cycle.follow(self._journal[seen:], replica.pod)
        self._cycles[replica.template] = cycle, len(self._journal)
        if len(self._cycles) > _CYCLES_KEPT:
            del self._cycles[next(iter(self._cycles))]
        return cycle

    def schedule(self, replica: Replica) -> bool:
        """Place one pending pod. Of tied nodes it takes the first by name, so that every run agrees."""
        key = replica.template if replica.interchangeable else replica
        if key in self._stuck and self._stuck[key][0] == self._changes():
            replica.outcome = self._stuck[key][1]
            return False
        cycle = self._cycle(replica)
        decision = cycle.decide(None if replica.target is None else 1 << replica.target, sample=True, score=self.score)
        replica.outcome = decision.outcome if self.scheduler.serves(replica.pod) else Outcome.UNKNOWN
        if replica.outcome is Outcome.PREEMPTS and decision.choice and self.may_evict:
            node = decision.choice.node
            for victim in decision.choice.victims:
                self.evictions.append(Eviction(victim.pod, replica.pod.key))
                self.delete(victim.pod)
        elif replica.outcome is Outcome.SCHEDULABLE:
            node = first(decision.best)
        else:
            self._stuck[key] = self._changes(), replica.outcome
            return False
        info = cycle.bind(node)
        self._journal.append((info, 1))
        replica.pod, replica.node, replica.moved = info.pod, node, True
        self._starting.append(replica)
        self.clock += 1
        return True

    def _changes(self) -> int:
        """Differs whenever a retry could end differently."""
        return len(self._journal) + len(self.snapshot.nodes)

    def schedule_all(self, replicas: Iterable[Replica]) -> None:
        for replica in [replica for replica in replicas if replica.pending]:
            self.schedule(replica)

    def start_pods(self) -> None:
        """Every placed pod turns Ready."""
        for replica in self._starting:
            replica.ready = not replica.gone
            self.clock += 1
        self._starting = []
