from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from schedwhy.api.devices import (
    AllocatedDevice,
    AllocatedDevices,
    Allocation,
    Consumer,
    DeviceClass,
    ResourceClaim,
    ResourceClaimStatus,
    ResourceSlice,
)
from schedwhy.api.meta import Object
from schedwhy.api.pod import Pod, PodResourceClaim
from schedwhy.api.selectors import NodeSelector, NodeSelectorTerm, Requirement
from schedwhy.cluster.nodeset import NodeSet, grouped, members
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.evidence import Advice, Evidence, MissingData, Note, PodProblem, kubectl
from schedwhy.framework.interface import (
    Filter,
    FixedFilter,
    Plugin,
    Rejection,
    Scorer,
    Status,
    SumScorer,
    everywhere,
    unknown_without,
)
from schedwhy.plugins.dynamic_resources.allocator import AllocationError, Inventory, Pick, Search, request_name
from schedwhy.plugins.dynamic_resources.cel import Undecided
from schedwhy.plugins.dynamic_resources.evidence import shortage
from schedwhy.plugins.dynamic_resources.remedies import get_devices
from schedwhy.words import did_you_mean

_MOST_ALTERNATIVES = 8


def _claim(pod: Pod, snapshot: Snapshot, entry: PodResourceClaim) -> ResourceClaim | tuple[str, str] | None:
    """The claim; or the scheduler's reason and ours; or None if the entry needs no claim."""
    status = next((status for status in pod.status.resource_claim_statuses if status.name == entry.name), None)
    if not entry.resource_claim_name and status is None:
        text = f"no controller has made its claim {entry.name} from the template {entry.resource_claim_template_name}"
        return f'pod "{pod.key}": ResourceClaim not created yet', text
    name = entry.resource_claim_name or (status and status.resource_claim_name)
    if not name:
        return None
    claim = snapshot.get(ResourceClaim, name, pod.namespace)
    if claim is None:
        return f'could not find ResourceClaim "{pod.namespace}/{name}"', f"its ResourceClaim {name} does not exist"
    if claim.metadata.deletion_timestamp:
        return f'resourceclaim "{name}" is being deleted', f"its ResourceClaim {name} is being deleted"
    owner = claim.metadata.controller
    if not entry.resource_claim_name and not (owner and owner.name == pod.name and pod.metadata.uid in ("", owner.uid)):
        return (
            f"ResourceClaim {claim.key} was not created for pod {pod.key} (pod is not owner)",
            f"its ResourceClaim {name} belongs to another pod",
        )
    return claim


def _claims(pod: Pod, snapshot: Snapshot) -> list[ResourceClaim] | Rejection:
    if doubt := unknown_without(snapshot, "check its devices", ResourceClaim):
        return doubt
    claims = {}
    for entry in pod.spec.resource_claims:
        found = _claim(pod, snapshot, entry)
        if isinstance(found, tuple):
            look = kubectl("get", "resourceclaims,resourceclaimtemplates", namespace=pod.namespace)
            return everywhere(
                snapshot,
                Status.HOPELESS,
                found[0],
                PodProblem(found[1], (Advice("Create the claim or its template", look),)),
            )
        if found:
            claims[found.name] = found
    return list(claims.values())


class _DeviceFilter(FixedFilter):
    def __init__(self, pod: Pod, snapshot: Snapshot, claims: list[ResourceClaim]) -> None:
        self.pod, self.snapshot, self.claims = pod, snapshot, claims
        self.inventory = Inventory(snapshot)
        self.open = [claim for claim in claims if not claim.status.allocation]
        self.picks: dict[int, list[Pick]] = {}
        outcomes = grouped((self._search(node), 1 << node) for node in members(snapshot.nodes.all if self.open else 0))
        rejections = [self._rejection(nodes, *outcome) for outcome, nodes in outcomes.items() if outcome]
        # Allocated claims, with the nodes that their devices are not on.
        self.elsewhere = [
            (claim, snapshot.nodes.all & ~snapshot.nodes.matching(claim.status.allocation.node_selector))
            for claim in claims
            if claim.status.allocation
        ]
        for claim, nodes in self.elsewhere:
            note = Note(
                f"claim {claim.name} already has its devices, on"
                f" {claim.status.allocation and claim.status.allocation.node_selector}"
            )
            rejections.append(
                Rejection(nodes, Status.HOPELESS, "resourceclaim not available on the node", partial(_fixed, note))
            )
        super().__init__(rejections)

    def _search(self, node: int) -> tuple[Status, str, Evidence | None] | None:
        try:
            picks = Search(self.inventory, self.open, node).run()
        except Undecided as doubt:
            return Status.UNKNOWN, "", MissingData(str(doubt), doubt.command)
        except AllocationError as error:
            return Status.ERROR, str(error), PodProblem(str(error))
        if picks is None:
            return Status.HOPELESS, "cannot allocate all claims", None
        self.picks[node] = picks
        return None

    def _rejection(self, nodes: NodeSet, status: Status, reason: str, evidence: Evidence | None) -> Rejection:
        if evidence:
            return Rejection(nodes, status, reason, partial(_fixed, evidence))
        short = partial(shortage, self.inventory, self.open)
        return Rejection(
            nodes,
            status,
            reason,
            short,
            lambda node: get_devices(self.pod, self.inventory, self.open, short(node), node),
        )

    def preference(self, node: int) -> int:
        """Higher for earlier `firstAvailable` alternatives."""
        chosen = {(pick.claim.name, pick.request) for pick in self.picks.get(node, ())}
        chosen |= {
            (c.name, r.request) for c in self.claims if c.status.allocation for r in c.status.allocation.devices.results
        }
        options = (
            (c, r, *entry)
            for c in self.claims
            for r in c.spec.devices.requests
            for entry in enumerate(r.first_available)
        )
        return sum(
            _MOST_ALTERNATIVES - rank for c, r, rank, option in options if (c.name, request_name(r, option)) in chosen
        )

    def reserve(self, node: int) -> Iterator[Object]:
        here = NodeSelector(
            (NodeSelectorTerm(match_fields=(Requirement("metadata.name", "In", (self.snapshot.nodes.names[node],)),)),)
        )
        for claim in self.open:
            picks = [pick for pick in self.picks.get(node, ()) if pick.claim is claim]
            specs = [pick.offer.slice.spec for pick in picks]
            reach = (
                here
                if any(spec.node_name for spec in specs)
                else next((s.node_selector for s in specs if s.node_selector), None)
            )
            results = AllocatedDevices(
                tuple(AllocatedDevice(pick.request, *pick.offer.id, pick.admin) for pick in picks)
            )
            yield replace(
                claim,
                status=ResourceClaimStatus(
                    Allocation(results, reach), (Consumer(self.pod.name, self.pod.metadata.uid),)
                ),
            )


def _fixed(evidence: Evidence, node: int) -> Evidence:
    return evidence


class DynamicResources(Plugin):
    points = ("preEnqueue", "preFilter", "filter", "postFilter")
    without_pre_filter = "not found"

    def pre_enqueue(self, pod: Pod, snapshot: Snapshot) -> Rejection | None:
        claims = _claims(pod, snapshot) if pod.spec.resource_claims else None
        return claims if isinstance(claims, Rejection) and claims.status is not Status.UNKNOWN else None

    def pre_filter(self, pod: Pod, snapshot: Snapshot) -> Filter | Rejection | None:
        claims = _claims(pod, snapshot) if pod.spec.resource_claims else []
        if isinstance(claims, Rejection):
            return claims
        if not claims:
            return None
        unallocated = [
            (r, o) for c in claims if not c.status.allocation for r in c.spec.devices.requests for o in r.options
        ]
        if unallocated and (doubt := unknown_without(snapshot, "allocate its devices", DeviceClass, ResourceSlice)):
            return doubt
        for request, option in unallocated:
            if (name := option.device_class_name) not in snapshot.of(DeviceClass):
                step = Advice(
                    f"Install the driver that provides the class.{did_you_mean(name, snapshot.of(DeviceClass))}",
                    kubectl("get", "deviceclasses"),
                )
                reason = f"request {request_name(request, option)}: device class {name} does not exist"
                return everywhere(
                    snapshot, Status.HOPELESS, reason, PodProblem(f"its device class {name} does not exist", (step,))
                )
        return _DeviceFilter(pod, snapshot, claims)

    def post_filter(self, state: Filter | Rejection | None, reached: NodeSet) -> str:
        if not isinstance(state, _DeviceFilter):
            return "no new claims to deallocate"
        for rejection in state.rejections:
            if rejection.reason == "cannot allocate all claims":
                reached &= ~rejection.nodes
        stranded = (claim for claim, nodes in state.elsewhere if nodes & reached)
        if any(all(user.uid == state.pod.metadata.uid for user in claim.status.reserved_for) for claim in stranded):
            return "deallocation of ResourceClaim completed"
        return "still not schedulable"

    def pre_score(self, pod: Pod, snapshot: Snapshot) -> Scorer:
        state, nodes = self.pre_filter(pod, snapshot), snapshot.nodes.all
        levels = (
            grouped((state.preference(n), 1 << n) for n in members(nodes)) if isinstance(state, _DeviceFilter) else {}
        )
        return SumScorer(nodes, [(where, score) for score, where in levels.items()])
