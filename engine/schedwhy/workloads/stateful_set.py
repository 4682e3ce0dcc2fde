"""The StatefulSet controller."""

from msgspec.structs import replace

from schedwhy.admission.plugins import Forbidden
from schedwhy.api.meta import ObjectMeta
from schedwhy.api.pod import ClaimSource, Pod, Volume
from schedwhy.api.selectors import integer
from schedwhy.api.storage import PersistentVolumeClaim
from schedwhy.api.workloads import Workload
from schedwhy.workloads.controller import Controller, Revision, owned_by, worth_creating
from schedwhy.workloads.replica_set import wanted_pods
from schedwhy.workloads.world import Replica, World

_REVISION = "controller-revision-hash"


class StatefulSetController(Controller):
    def __init__(self, world: World, workload: Workload, existing: Workload | None, adopt: bool = True) -> None:
        super().__init__(world, workload)
        self.spec, self.wanted = workload.spec, wanted_pods(workload)
        self.ordinals = range(self.spec.ordinals.start, self.spec.ordinals.start + self.wanted)
        self.ordered = self.spec.pod_management_policy != "Parallel"
        self.on_delete = self.spec.update_strategy.type == "OnDelete"
        self.partition = self.ordinals.start + (
            0 if self.on_delete else self.spec.update_strategy.rolling_update.partition
        )
        same = existing is not None and existing.digest() == workload.digest()
        latest = existing.status.update_revision if existing and same else ""
        self.revision = Revision(
            world, workload, workload.template(), {_REVISION: latest or f"{workload.name}-{workload.digest()[:10]}"}
        )
        self.previous = Revision(world, existing, existing.template()) if existing and not same else self.revision
        self.pods: dict[int, Replica] = {}
        self.outdated: set[Replica] = set()
        for pod in owned_by(world, workload.kind, workload.namespace, workload.name) if adopt else ():
            if (ordinal := integer(pod.name.rpartition("-")[2])) is not None:
                self.pods[ordinal] = world.adopt(pod, pod.key)
                if not same or (latest and pod.metadata.labels.get(_REVISION) != latest):
                    self.outdated.add(self.pods[ordinal])
        if self.outdated:
            self.strategy = (
                "OnDelete" if self.on_delete else f"RollingUpdate, partition {self.partition - self.ordinals.start}"
            )

    def current(self) -> list[Replica]:
        return [replica for replica in self.pods.values() if not replica.gone and replica not in self.outdated]

    def old(self) -> list[Replica]:
        return [replica for replica in self.pods.values() if not replica.gone and replica in self.outdated]

    def holds_back(self) -> int:
        kept = (r for ordinal, r in self.pods.items() if self.on_delete or ordinal < self.partition)
        return sum(replica in self.outdated and replica.node is not None for replica in kept)

    def _claims(self, ordinal: int) -> dict[str, PersistentVolumeClaim]:
        workload = self.workload
        return {
            t.metadata.name: PersistentVolumeClaim(
                ObjectMeta(
                    f"{t.metadata.name}-{workload.name}-{ordinal}",
                    namespace=workload.namespace,
                    annotations=t.metadata.annotations,
                ),
                spec=t.spec,
            )
            for t in self.spec.volume_claim_templates
        }

    def _pod(self, revision: Revision, ordinal: int) -> Pod:
        pod, claims = revision.pod(f"{self.workload.name}-{ordinal}"), self._claims(ordinal)
        labels = {"statefulset.kubernetes.io/pod-name": pod.name, "apps.kubernetes.io/pod-index": str(ordinal)}
        own = tuple(
            Volume(name=name, persistent_volume_claim=ClaimSource(claim.name)) for name, claim in claims.items()
        )
        volumes = own + tuple(volume for volume in pod.spec.volumes if volume.name not in claims)
        return replace(
            pod,
            metadata=replace(pod.metadata, labels=pod.metadata.labels | labels),
            spec=replace(pod.spec, volumes=volumes),
        )

    def _create(self, ordinal: int) -> Replica | None:
        revision = self.previous if ordinal < self.partition else self.revision
        try:
            for claim in self._claims(ordinal).values():
                if claim.key not in self.world.snapshot.of(PersistentVolumeClaim):
                    self.world.create_claim(claim)
        except Forbidden as refusal:
            self.revision.refusal = str(refusal)
            return None
        if replica := revision.create(self._pod(revision, ordinal)):
            self.pods[ordinal] = replica
            self.outdated |= {replica} if revision is not self.revision else set()
            self.world.schedule(replica)
        return replica

    def _has_history(self, ordinal: int) -> bool:
        """An ordinal with a pod or a claim may fare differently from the one before."""
        return ordinal in self.pods or any(
            c.key in self.world.snapshot.of(PersistentVolumeClaim) for c in self._claims(ordinal).values()
        )

    def sync(self) -> None:
        self.world.schedule_all(self.pods.values())
        pending = 0
        for ordinal in self.ordinals:
            replica = self.pods.get(ordinal)
            if replica is None or replica.gone:
                if not (self._has_history(ordinal) or worth_creating(self.world, self.workload.namespace, pending)):
                    break
                if (replica := self._create(ordinal)) is None:
                    return
                if replica.node is not None:
                    self.world.start_pods()
            pending += replica.pending
            if self.ordered and not replica.ready:
                return
        for ordinal in [ordinal for ordinal in self.pods if ordinal not in self.ordinals]:
            self.world.delete(self.pods.pop(ordinal).pod)
        self._update(
            sorted((ordinal for ordinal in self.pods if ordinal >= self.partition and not self.on_delete), reverse=True)
        )

    def _update(self, ordinals: list[int]) -> None:
        """One pod at a time from the top, and only while all above it are ready."""
        for ordinal in ordinals:
            replica = self.pods[ordinal]
            if replica in self.outdated and not replica.gone:
                self.world.delete(replica.pod)
                return
            if not replica.ready:
                return
