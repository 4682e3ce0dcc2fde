"""Apply a manifest, with any what-ifs, and run every controller until nothing more can happen."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from schedwhy.admission.plugins import Forbidden
from schedwhy.api.devices import ResourceClaim
from schedwhy.api.meta import Object
from schedwhy.api.pod import Pod, scheduling_inputs
from schedwhy.api.policy import PodDisruptionBudget, ResourceQuota
from schedwhy.api.storage import PersistentVolume, PersistentVolumeClaim
from schedwhy.api.workloads import Workload
from schedwhy.cluster.nodeset import NodeSet
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.scheduler import Scheduler
from schedwhy.workloads.controller import Controller
from schedwhy.workloads.daemon_set import DaemonSetController
from schedwhy.workloads.deployment import DeploymentController
from schedwhy.workloads.drain import Drain, recreate
from schedwhy.workloads.new_nodes import NodeRequest, add_nodes
from schedwhy.workloads.replica_set import BarePod, CountController
from schedwhy.workloads.stateful_set import StatefulSetController
from schedwhy.workloads.world import Replica, World

_CONTROLLERS: dict[str, Callable[[World, Workload, Workload | None], Controller]] = {
    "Deployment": DeploymentController,
    "StatefulSet": StatefulSetController,
    "DaemonSet": DaemonSetController,
}
# Applying one of these again leaves its state in the cluster as it is.
_STATEFUL = (PersistentVolumeClaim, PersistentVolume, ResourceClaim)


class Plan(NamedTuple):
    manifest: tuple[Object, ...] = ()
    add: tuple[NodeRequest, ...] = ()
    drain: NodeSet = 0


def with_manifest(snapshot: Snapshot, manifest: tuple[Object, ...]) -> Snapshot:
    """The manifest's namespaces, classes, quotas and the like take effect."""
    objects: list[Object] = []
    for obj in (obj for obj in manifest if not isinstance(obj, Pod | Workload | PersistentVolumeClaim)):
        existing = snapshot.of(type(obj)).get(obj.key)
        if isinstance(existing, ResourceQuota | PodDisruptionBudget):
            objects.append(replace(obj, status=existing.status))
        elif not isinstance(existing, _STATEFUL):
            objects.append(obj)
    return snapshot.with_changes(objects)


def control(world: World, obj: Pod | Workload) -> Controller:
    if isinstance(obj, Pod):
        return BarePod(world, obj)
    existing = world.snapshot.get(type(obj), obj.name, obj.namespace)
    world.snapshot.put(obj)
    return _CONTROLLERS.get(obj.kind, CountController)(world, obj, existing)


def create_claims(world: World, manifest: tuple[Object, ...]) -> list[str]:
    """Returns the refusals."""
    refusals = []
    for claim in (obj for obj in manifest if isinstance(obj, PersistentVolumeClaim)):
        try:
            if claim.key not in world.snapshot.of(PersistentVolumeClaim):
                world.create_claim(claim)
        except Forbidden as refusal:
            refusals.append(str(refusal))
    return refusals


class Simulation:
    """In order: nodes are added and pending pods take them, nodes are drained, the manifest is applied."""

    def __init__(self, scheduler: Scheduler, snapshot: Snapshot, plan: Plan) -> None:
        self.plan = plan
        world = self.world = World(scheduler, with_manifest(snapshot, plan.manifest))
        self.added = [name for request in plan.add for name in add_nodes(world, request)]
        self.waiting = self._schedule_pending() if self.added else []
        self.drain = Drain(world, plan.drain) if plan.drain else None
        if self.drain:
            self.drain.run()
        self.refusals = create_claims(world, plan.manifest)
        self.controllers: list[Controller] = []
        for obj in plan.manifest:
            if isinstance(obj, Pod | Workload):
                self.controllers.append(control(world, obj))
                self.controllers[-1].run()
        # A later workload can free room for an earlier one, evict it, or be the pod that it waits for.
        clock = -1
        while clock != world.clock and len(self.controllers) > 1:
            clock = world.clock
            for controller in self.controllers:
                controller.run()
        self.displaced = self._replace_victims()

    def _schedule_pending(self) -> list[Replica]:
        applied = {(obj.kind, obj.key) for obj in self.plan.manifest}
        pods = [
            pod
            for pod in self.world.snapshot.pending.values()
            if not pod.terminating and ("Pod", pod.key) not in applied
        ]
        pods.sort(key=lambda pod: (-(pod.spec.priority or 0), pod.metadata.creation_timestamp or "", pod.key))
        replicas = [self.world.adopt(pod, scheduling_inputs(pod)) for pod in pods]
        self.world.schedule_all(replicas)
        self.world.start_pods()
        return replicas

    def _replace_victims(self) -> dict[str, Replica]:
        """Whether the evicted pods of other workloads find a new node. Their own evictions join the list."""
        ours = {(r.pod.namespace, r.pod.metadata.controller) for c in self.controllers for r in c.current() + c.old()}
        displaced = {}
        for victim, _ in self.world.evictions:
            if victim.is_daemon or victim.terminating or (victim.namespace, victim.metadata.controller) in ours:
                continue
            if replica := recreate(self.world, victim):
                self.world.schedule(replica)
                displaced[victim.key] = replica
        return displaced
