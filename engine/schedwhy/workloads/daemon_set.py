"""The DaemonSet controller."""

from msgspec.structs import replace

from schedwhy.api import well_known
from schedwhy.api.node import Toleration
from schedwhy.api.pod import Pod, PodSpec
from schedwhy.api.selectors import NodeSelector, NodeSelectorTerm, Requirement
from schedwhy.api.workloads import Workload, scaled
from schedwhy.cluster.node_index import NodeIndex
from schedwhy.cluster.nodeset import NodeSet, members, union
from schedwhy.workloads.controller import Controller, Revision, owned_by
from schedwhy.workloads.world import Replica, World

_PRESSURES = [
    f"node.kubernetes.io/{name}" for name in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
]


def with_daemon_tolerations(spec: PodSpec) -> PodSpec:
    added = [Toleration(key, "Exists", "", "NoExecute") for key in (well_known.NOT_READY, well_known.UNREACHABLE)]
    keys = _PRESSURES + (["node.kubernetes.io/network-unavailable"] if spec.host_network else [])
    added += [Toleration(key, "Exists", "", "NoSchedule") for key in keys]
    return replace(spec, tolerations=tuple(dict.fromkeys((*spec.tolerations, *added))))


def _selected(spec: PodSpec, nodes: NodeIndex) -> NodeSet:
    return nodes.selected_by(spec) & (nodes.named([spec.node_name]) if spec.node_name else nodes.all)


def daemon_nodes(spec: PodSpec, nodes: NodeIndex) -> NodeSet:
    """The nodes that get a pod. The spec has its daemon tolerations."""
    return _selected(spec, nodes) & ~nodes.repelling(spec.tolerations)


def _requiring(pod: Pod, required: NodeSelector | None) -> Pod:
    affinity = replace(pod.spec.affinity, node_affinity=replace(pod.spec.affinity.node_affinity, required=required))
    return replace(pod, spec=replace(pod.spec, affinity=affinity))


def pinned(pod: Pod, node: str) -> Pod:
    """The controller replaces the required node affinity with the node's name."""
    return _requiring(
        pod, NodeSelector((NodeSelectorTerm(match_fields=(Requirement("metadata.name", "In", (node,)),)),))
    )


def _home(pod: Pod) -> str:
    required = pod.spec.affinity.node_affinity.required
    names = (
        value
        for term in (required.node_selector_terms if required else ())
        for rule in term.match_fields
        for value in rule.values
    )
    return pod.spec.node_name or next(names, "")


class DaemonSetController(Controller):
    def __init__(self, world: World, workload: Workload, existing: Workload | None) -> None:
        super().__init__(world, workload)
        nodes, template = world.snapshot.nodes, workload.template()
        spec = with_daemon_tolerations(template.spec)
        self.revision = Revision(world, workload, replace(template, spec=spec))
        self.nodes = members(daemon_nodes(spec, nodes))
        evicting = union(
            where for taint, where in nodes.untolerated(spec.tolerations).items() if taint.effect == "NoExecute"
        )
        same = existing is not None and existing.digest() == workload.digest()
        self.new: dict[int, Replica] = {}
        self.olds: dict[int, Replica] = {}
        wanted, may_stay = set(self.nodes), _selected(spec, nodes) & ~evicting
        for pod in owned_by(world, workload.kind, workload.namespace, workload.name):
            node = nodes.numbers.get(_home(pod))
            if node is None or not may_stay >> node & 1:
                world.delete(pod)
            elif node in wanted:
                (self.new if same else self.olds)[node] = world.adopt(pod, pod.key, node)
        self.wanted, self.on_delete = len(self.nodes), workload.spec.update_strategy.type == "OnDelete"
        pace = workload.spec.update_strategy.rolling_update
        self.surge = scaled(pace.max_surge, 0, self.wanted, round_up=True)
        self.unavailable = scaled(pace.max_unavailable, 1, self.wanted, round_up=True) or 1
        if self.olds:
            limit = f"maxSurge {self.surge}" if self.surge else f"maxUnavailable {self.unavailable}"
            self.strategy = "OnDelete" if self.on_delete else f"RollingUpdate, {limit}"

    def current(self) -> list[Replica]:
        return [replica for replica in self.new.values() if not replica.gone]

    def old(self) -> list[Replica]:
        return [replica for replica in self.olds.values() if not replica.gone]

    def holds_back(self) -> int:
        return sum(replica.node is not None for replica in self.old()) if self.on_delete else 0

    def as_scheduled(self, replica: Replica) -> Pod:
        return (
            replica.pod
            if replica.target is None
            else pinned(replica.pod, self.world.snapshot.nodes.names[replica.target])
        )

    def _start(self, node: int) -> bool:
        """Create and place the node's new pod. Returns whether it runs."""
        name = self.world.snapshot.nodes.names[node]
        pod = self.revision.pod(f"{self.workload.name}-{name}")
        # Spread counts only the nodes within the pod's affinity. Other pods can share one cycle, given the target.
        shared = not pod.spec.topology_spread_constraints
        replica = self.revision.create(_requiring(pod, None) if shared else pinned(pod, name), node, shared)
        if replica:
            self.new[node] = replica
        return replica is not None and self.world.schedule(replica)

    def sync(self) -> None:
        self.world.schedule_all(self.old() + self.current())
        self.new, self.olds = ({n: r for n, r in pods.items() if not r.gone} for pods in (self.new, self.olds))
        for node, old in list(self.olds.items()):
            replaced = node in self.new and self.new[node].ready
            if replaced or not (old.ready or self.on_delete):
                self.world.delete(self.olds.pop(node).pod)
        for node in self.nodes:
            if node not in self.new and node not in self.olds:
                self._start(node)
        if not self.on_delete:
            self._roll()

    def _roll(self) -> None:
        """Each node stands alone, so go on while fewer than the limit are stuck."""
        if self.surge:
            stuck = sum(node in self.olds and replica.pending for node, replica in self.new.items())
        else:
            stuck = sum(
                node not in self.olds and (node not in self.new or self.new[node].pending) for node in self.nodes
            )
        for node in [node for node in self.olds if node not in self.new]:
            if stuck >= (self.surge or self.unavailable):
                return
            if not self.surge:
                self.world.delete(self.olds.pop(node).pod)
            stuck += not self._start(node)
