"""How many more replicas fit, and how many nodes a target needs."""

from collections import Counter

from msgspec.structs import replace

from schedwhy.api.meta import Object
from schedwhy.api.node import Node
from schedwhy.api.pod import Pod, PodTemplate
from schedwhy.api.well_known import POOL_LABELS, ZONE
from schedwhy.api.workloads import DaemonSet, StatefulSet, Workload
from schedwhy.cluster.nodeset import members
from schedwhy.diagnosis.diagnosis import Diagnosis
from schedwhy.errors import InputError
from schedwhy.framework.cycle import Outcome
from schedwhy.questions.explanation import Explanation
from schedwhy.scheduler import Scheduler
from schedwhy.workloads.controller import Controller, Revision
from schedwhy.workloads.new_nodes import NodeRequest, add_nodes
from schedwhy.workloads.replica_set import PodSet
from schedwhy.workloads.simulation import create_claims, with_manifest
from schedwhy.workloads.stateful_set import StatefulSetController
from schedwhy.workloads.world import Replica, World

MAX_REPLICAS, MAX_NEW_NODES = 20_000, 500


class _MoreReplicas(Controller):
    def __init__(self, world: World, subject: Pod | Workload) -> None:
        super().__init__(world, subject)
        template = subject.template() if isinstance(subject, Workload) else PodTemplate(subject.metadata, subject.spec)
        self.revision = Revision(world, subject, template)
        self.pods = PodSet(world, subject.name, self.revision)

    def current(self) -> list[Replica]:
        return self.pods.replicas

    def sync(self) -> None:
        self.pods.desired = self.wanted
        self.pods.grow()


class Capacity:
    """Further pods of one workload, beside everything that runs now. No pod is evicted."""

    def __init__(
        self,
        scheduler: Scheduler,
        manifest: tuple[Object, ...],
        subject: Pod | Workload,
        target: int | None,
        models: list[Node],
    ) -> None:
        self.scheduler, self.manifest, self.subject = scheduler, manifest, subject
        self.workload = f"{subject.kind}/{subject.key}"
        controller = self._controller(MAX_REPLICAS)
        self.fits, self.refusal = controller.placed, controller.revision.refusal
        self.by_node = Counter(
            replica.pod.spec.node_name for replica in controller.current() if replica.node is not None
        )
        blocked = controller.blocked()
        diagnosis = Diagnosis(scheduler, blocked.pod, controller.world.snapshot, quick=True) if blocked else None
        self.next = Explanation(diagnosis, most_fixes=0) if diagnosis else None
        self.unknown = bool(self.next and self.next.outcome is Outcome.UNKNOWN)
        self.target = target
        self.nodes_to_add = self._nodes_for(target, models) if target and target > self.fits else Counter[str]()

    @property
    def exit_status(self) -> int:
        return 0 if self.fits >= (self.target or 1) else 3 if self.unknown else 1

    def _controller(self, wanted: int) -> Controller:
        world = World(
            self.scheduler, with_manifest(self.scheduler.snapshot, self.manifest), may_evict=False, score=False
        )
        create_claims(world, self.manifest)
        subject, controller = self.subject, None
        if isinstance(subject, StatefulSet):  # each further ordinal brings its own claims
            existing = world.snapshot.get(StatefulSet, subject.name, subject.namespace)
            start = subject.spec.ordinals.start + ((existing.spec.replicas or 0) if existing else 0)
            spec = replace(subject.spec, replicas=wanted, ordinals=replace(subject.spec.ordinals, start=start))
            controller = StatefulSetController(world, replace(subject, spec=spec), None, adopt=False)
        grower: Controller = controller or _MoreReplicas(world, subject)
        grower.wanted = wanted
        grower.run()
        return grower

    def _models(self) -> list[Node]:
        """One node of each pool and zone that the pod may use."""
        nodes = self.scheduler.snapshot.nodes
        spec = self.next.diagnosis.pod.spec if self.next else None
        usable = nodes.selected_by(spec) & ~nodes.repelling(spec.tolerations) if spec else 0
        kinds = {
            tuple(nodes.labels[n].get(key) for key in (ZONE, *POOL_LABELS)): nodes.objects[n]
            for n in reversed(members(usable))
        }
        return sorted(kinds.values(), key=lambda node: node.name)

    def _nodes_for(self, target: int, models: list[Node]) -> Counter[str] | None:
        """Add one node at a time, each of the model that takes the most pods. None if more nodes do not help."""
        models, added = models or self._models(), Counter[str]()
        controller = self._controller(target)
        while not controller.complete:
            blocked = controller.blocked()
            if blocked is None or added.total() >= MAX_NEW_NODES:
                return None
            gains = [(self._takes(controller, blocked.pod, model), -added[model.name]) for model in models]
            if not gains or not max(gains)[0]:
                return None
            model = models[gains.index(max(gains))]
            add_nodes(controller.world, NodeRequest(model, 1))
            added[model.name] += 1
            controller.run()
        return added

    def _takes(self, controller: Controller, pod: Pod, model: Node) -> int:
        world = World(self.scheduler, controller.world.snapshot, may_evict=False, score=False)
        add_nodes(world, NodeRequest(model, 1))
        taken, left = 0, controller.wanted - controller.placed
        while taken < left and world.schedule(Replica(pod, "trial")):
            taken += 1
        return taken


def measure(
    scheduler: Scheduler, manifest: tuple[Object, ...], target: int | None, models: list[Node]
) -> list[Capacity]:
    """Each workload on its own."""
    subjects = [obj for obj in manifest if isinstance(obj, Pod | Workload) and not isinstance(obj, DaemonSet)]
    if not subjects:
        raise InputError("the manifest has no pod or workload with replicas; for a DaemonSet, use dry-run")
    return [Capacity(scheduler, manifest, subject, target, models) for subject in subjects]
