"""`kubectl drain`, with the eviction API's rules."""

from msgspec import Struct
from msgspec.structs import replace

from schedwhy.admission.plugins import Forbidden
from schedwhy.api.pod import Pod
from schedwhy.api.policy import PodDisruptionBudget
from schedwhy.api.workloads import scaled
from schedwhy.cluster.budgets import budgets_of
from schedwhy.cluster.nodeset import NodeSet, members
from schedwhy.cluster.pod_index import PodInfo
from schedwhy.words import listing
from schedwhy.workloads.claims import unbound
from schedwhy.workloads.world import Replica, World


class Held(Struct, frozen=True):
    pod: str
    reason: str


def recreate(world: World, pod: Pod) -> Replica | None:
    """The replacement that a deleted pod's controller makes. It keeps the name, so that the two can be matched."""
    owner = pod.metadata.controller
    if owner is None:
        return None
    fresh = unbound(pod)
    template = (
        owner.kind,
        pod.namespace,
        owner.name,
        pod.metadata.labels.get("controller-revision-hash"),
        "replacement",
    )
    try:
        return world.create(replace(fresh, status=replace(fresh.status, resource_claim_statuses=())), template)
    except Forbidden:
        return None


class Drain:
    def __init__(self, world: World, nodes: NodeSet) -> None:
        self.world, snapshot = world, world.snapshot
        self.nodes = [snapshot.nodes.names[node] for node in members(nodes)]
        pods = [info for node in members(nodes) for info in snapshot.pods_on[node]]
        self.daemons = [info.key for info in pods if info.daemon]
        self.waiting = sorted((info for info in pods if not info.daemon), key=lambda info: info.key)
        self.bare = [info.key for info in self.waiting if not info.pod.metadata.controller]
        self.scratch = [info.key for info in self.waiting if any(volume.empty_dir for volume in info.pod.spec.volumes)]
        self.replacements: list[Replica] = []
        self.held: list[Held] = []
        # For each budget: its healthy pods, and how many it wants.
        self._health: dict[str, list[int]] = {}
        self._owed: dict[Replica, str] = {}
        cordoned = (snapshot.nodes.objects[node] for node in members(nodes))
        world.put(*(replace(node, spec=replace(node.spec, unschedulable=True)) for node in cordoned))

    def _state(self, budget: PodDisruptionBudget) -> list[int]:
        if budget.key not in self._health:
            status, spec = budget.status, budget.spec
            healthy, wanted = status.desired_healthy + status.disruptions_allowed, status.desired_healthy
            if not status.expected_pods and not status.disruptions_allowed:  # no controller has filled in the status
                pods = self.world.snapshot.pods_matching(spec.selector, budget.namespace)
                healthy = sum(info.pod.ready and not info.pod.terminating for info in pods)
                spare = (
                    None if spec.max_unavailable is None else scaled(spec.max_unavailable, 0, len(pods), round_up=True)
                )
                wanted = (
                    scaled(spec.min_available, 0, len(pods), round_up=True)
                    if spare is None
                    else max(0, len(pods) - spare)
                )
            elif not status.disruptions_allowed:
                healthy = min(healthy, status.current_healthy)
            self._health[budget.key] = [healthy, wanted]
        return self._health[budget.key]

    def _refusal(self, info: PodInfo, budgets: list[PodDisruptionBudget]) -> str | None:
        if len(budgets) > 1:
            return (
                f"budgets {listing(b.key for b in budgets)} all cover it, and the eviction API refuses a pod with more"
                " than one"
            )
        for budget in budgets:
            healthy, wanted = self._state(budget)
            lenient = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow" or healthy >= wanted > 0
            if healthy <= wanted and (info.pod.ready or not lenient):
                return f"budget {budget.key} allows no disruption ({healthy} healthy, {wanted} needed)"
        return None

    def _evict(self, info: PodInfo) -> str | None:
        exempt = info.pod.terminating or info.pod.status.phase == "Pending"
        budgets = [] if exempt else budgets_of(self.world.snapshot, info)
        if refusal := self._refusal(info, budgets):
            return refusal
        for budget in budgets:
            self._state(budget)[0] -= info.pod.ready
        self.world.delete(info.pod)
        # A terminating pod's replacement exists already.
        if not info.pod.terminating and (replica := recreate(self.world, info.pod)):
            self.replacements.append(replica)
            if budgets:
                self._owed[replica] = budgets[0].key
            self._place(replica)
        return None

    def _place(self, replica: Replica) -> None:
        if self.world.schedule(replica) and replica in self._owed:
            self._health[self._owed.pop(replica)][0] += 1

    def run(self) -> None:
        """kubectl retries a refused eviction for as long as replacements keep turning ready."""
        clock = -1
        while clock != self.world.clock:
            clock = self.world.clock
            refusals = [(info, self._evict(info)) for info in self.waiting if self.world.snapshot.find(info.pod)]
            self.waiting = [info for info, refusal in refusals if refusal]
            self.held = [Held(info.key, refusal) for info, refusal in refusals if refusal]
            for replica in [replica for replica in self.replacements if replica.pending]:
                self._place(replica)
            self.world.start_pods()

    @property
    def flags(self) -> list[str]:
        """Without these, kubectl refuses to start."""
        needs = {"--ignore-daemonsets": self.daemons, "--delete-emptydir-data": self.scratch, "--force": self.bare}
        return [flag for flag, pods in needs.items() if pods]
