"""The search for devices that satisfy a pod's claims on one node."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from schedwhy.api.devices import (
    Device,
    DeviceClass,
    DeviceConstraint,
    DeviceRequest,
    ExactRequest,
    ResourceClaim,
    ResourceSlice,
)
from schedwhy.cluster.nodeset import NodeSet
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.plugins.dynamic_resources.cel import RuntimeFault, Undecided, selects
from schedwhy.versions import Behaviour

MAX_STEPS = 20_000
_CLAIM_LIMIT = 32
DeviceId = tuple[str, str, str]


class AllocationError(Exception):
    """The scheduler abandons the attempt, in these words."""


class Offer(NamedTuple):
    id: DeviceId  # driver, pool, device
    device: Device
    slice: ResourceSlice

    def attribute(self, name: str) -> Any:
        domain, _, short = name.rpartition("/")
        return self.device.attributes.get(name) or (self.device.attributes.get(short) if domain == self.id[0] else None)


class Pick(NamedTuple):
    claim: ResourceClaim
    request: str  # `name`, or `name/subrequest`
    offer: Offer
    admin: bool


def _in_use(claims: Iterable[ResourceClaim]) -> dict[DeviceId, ResourceClaim]:
    allocated = ((claim, claim.status.allocation) for claim in claims if claim.status.allocation)
    return {
        (r.driver, r.pool, r.device): claim
        for claim, done in allocated
        for r in done.devices.results
        if not r.admin_access
    }


def _by_node(slices: Iterable[ResourceSlice]) -> dict[str, list[ResourceSlice]]:
    index: dict[str, list[ResourceSlice]] = {}
    for item in sorted(slices, key=lambda item: item.name):
        index.setdefault(item.spec.node_name, []).append(item)
    return index


def request_name(request: DeviceRequest, option: ExactRequest) -> str:
    return request.name if request.exactly else f"{request.name}/{option.name}"


class Inventory:
    """The devices of a cluster."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.in_use = snapshot.derived(ResourceClaim, _in_use)
        self._local = snapshot.derived(ResourceSlice, _by_node)
        self._shared: list[tuple[ResourceSlice, NodeSet]] = [
            (s, snapshot.nodes.matching(s.spec.node_selector)) for s in self._local.get("", ())
        ]
        self._selected: dict[tuple[str, str, bytes], bool] = {}

    def pools(self, node: int) -> list[list[ResourceSlice]]:
        """The newest generation of each pool that the node can reach."""
        pools: dict[tuple[str, str], list[ResourceSlice]] = {}
        for item in self._local.get(self.snapshot.nodes.names[node], []) + [
            s for s, nodes in self._shared if nodes >> node & 1
        ]:
            pools.setdefault((item.spec.driver, item.spec.pool.name), []).append(item)
        newest = ((pool, max(item.spec.pool.generation for item in pool)) for pool in pools.values())
        return [[item for item in pool if item.spec.pool.generation == generation] for pool, generation in newest]

    def offers(self, node: int) -> list[Offer]:
        return [
            Offer((s.spec.driver, s.spec.pool.name, d.name), d, s)
            for pool in self.pools(node)
            for s in pool
            for d in s.spec.devices
        ]

    def _passes(self, expression: str, offer: Offer) -> bool:
        key = expression, offer.id[0], msgspec.json.encode((offer.device.attributes, offer.device.capacity))
        if key not in self._selected:
            self._selected[key] = selects(expression, offer.id[0], offer.device)
        return self._selected[key]

    def failing_selector(
        self, claim: ResourceClaim, option: ExactRequest, offer: Offer, class_only: bool = False
    ) -> str | None:
        device_class = self.snapshot.of(DeviceClass)[option.device_class_name]
        sources = [
            (f"class {device_class.name}", device_class.spec.selectors),
            (f"claim {claim.key}", option.selectors),
        ]
        for source, selectors in sources[: 1 if class_only else 2]:
            for number, selector in enumerate(selectors):
                try:
                    if not self._passes(selector.cel.expression, offer):
                        return selector.cel.expression
                except RuntimeFault as fault:
                    raise AllocationError(f"{source}: selector #{number}: CEL runtime error: {fault}") from None
        return None

    def matches(self, claim: ResourceClaim, option: ExactRequest, offer: Offer) -> bool:
        device = offer.device
        if device.basic is not None:
            raise Undecided("devices in the v1beta1 form are not modelled")
        if self.failing_selector(claim, option, offer):
            return False
        if (
            device.consumes_counters
            or device.allow_multiple_allocations
            or offer.slice.spec.per_device_node_selection
            or option.capacity
        ):
            raise Undecided("partitionable devices and consumable capacity are not modelled")
        return True

    def usable(self, option: ExactRequest, offer: Offer) -> bool:
        taints = offer.device.taints if self.snapshot.release.has(Behaviour.DEVICE_TAINTS) else ()
        tolerated = all(any(t.tolerates(taint) for t in option.tolerations) for taint in taints if taint.blocks)
        return tolerated and (option.admin_access or offer.id not in self.in_use)


class Search:
    """Depth first and in upstream's order, so that it finds the same allocation and the same errors."""

    def __init__(self, inventory: Inventory, claims: list[ResourceClaim], node: int) -> None:
        self.inventory, self.pools, self.offers = inventory, inventory.pools(node), inventory.offers(node)
        self.requests = [(claim, request) for claim in claims for request in claim.spec.devices.requests]
        self.claims, self.steps = claims, 0

    def run(self) -> list[Pick] | None:
        for claim in self.claims:
            if any(c.distinct_attribute for c in claim.spec.devices.constraints) or not all(
                r.options for r in claim.spec.devices.requests
            ):
                raise Undecided(f"claim {claim.name} uses distinctAttribute or an API form that is not modelled")
            least = sum(
                min(self._wanted(claim, request, o) for o in request.options) for request in claim.spec.devices.requests
            )
            if least > _CLAIM_LIMIT:
                raise AllocationError(
                    f"claim {claim.key}: number of requested devices {least} exceeds the claim limit of {_CLAIM_LIMIT}"
                )
        return self._satisfy(0, [])

    def _wanted(self, claim: ResourceClaim, request: DeviceRequest, option: ExactRequest) -> int:
        if option.allocation_mode != "All":
            return option.count or 1
        for pool in self.pools:
            spec = pool[0].spec
            state = (
                "being updated"
                if len(pool) != (spec.pool.resource_slice_count or 1)
                else "invalid"
                if _duplicate(pool)
                else ""
            )
            if state:
                raise AllocationError(
                    f"claim {claim.key}, request {option.name or request.name}: asks for all devices, "
                    f"but resource pool {spec.driver}/{spec.pool.name} is currently {state}"
                )
        return sum(self.inventory.matches(claim, option, offer) for offer in self.offers)

    def _satisfy(self, position: int, picks: list[Pick]) -> list[Pick] | None:
        if position == len(self.requests):
            return picks
        claim, request = self.requests[position]
        for option in request.options:
            wanted = self._wanted(claim, request, option)
            if 0 < wanted <= _CLAIM_LIMIT - sum(pick.claim is claim for pick in picks):
                choose = self._all if option.allocation_mode == "All" else self._some
                for chosen in choose(claim, request_name(request, option), option, wanted, 0, picks):
                    if (done := self._satisfy(position + 1, chosen)) is not None:
                        return done
        return None

    def _available(self, claim: ResourceClaim, option: ExactRequest, offer: Offer, picks: list[Pick]) -> bool:
        picked = any(pick.offer is offer and (pick.claim is claim or not option.admin_access) for pick in picks)
        return not picked and self.inventory.usable(option, offer)

    def _all(
        self, claim: ResourceClaim, name: str, option: ExactRequest, wanted: int, start: int, picks: list[Pick]
    ) -> Iterator[list[Pick]]:
        for offer in (offer for offer in self.offers if self.inventory.matches(claim, option, offer)):
            if not self._available(claim, option, offer, picks):
                return
            picks = [*picks, Pick(claim, name, offer, option.admin_access)]
            if not _consistent(picks):
                raise AllocationError(
                    f"claim {claim.key}, request {name.rpartition('/')[2]}: cannot add device {'/'.join(offer.id)} "
                    "because a claim constraint would not be satisfied"
                )
        yield picks

    def _some(
        self, claim: ResourceClaim, name: str, option: ExactRequest, wanted: int, start: int, picks: list[Pick]
    ) -> Iterator[list[Pick]]:
        if not wanted:
            yield picks
            return
        for pool in self.pools if not start else ():
            if duplicate := _duplicate(pool):
                raise AllocationError(f"pool {pool[0].spec.pool.name} is invalid: duplicate device name {duplicate}")
        for position in range(start, len(self.offers)):
            self.steps += 1
            if self.steps > MAX_STEPS:
                raise Undecided(f"the search for devices was stopped after {MAX_STEPS:,} steps on one node")
            offer = self.offers[position]
            if self._available(claim, option, offer, picks) and self.inventory.matches(claim, option, offer):
                more = [*picks, Pick(claim, name, offer, option.admin_access)]
                if len(self.offers) - position >= wanted and _consistent(more):
                    yield from self._some(claim, name, option, wanted - 1, position + 1, more)


def _duplicate(pool: list[ResourceSlice]) -> str | None:
    seen = set()
    for name in (device.name for item in pool for device in item.spec.devices):
        if name in seen:
            return name
        seen.add(name)
    return None


def _binds(constraint: DeviceConstraint, request: str) -> bool:
    return not constraint.requests or request in constraint.requests or request.partition("/")[0] in constraint.requests


def _consistent(picks: list[Pick]) -> bool:
    """Whether the last pick keeps its claim's matchAttribute constraints."""
    last = picks[-1]
    for constraint in last.claim.spec.devices.constraints:
        if _binds(constraint, last.request):
            lead = next(pick for pick in picks if pick.claim is last.claim and _binds(constraint, pick.request))
            value = last.offer.attribute(constraint.match_attribute)
            if value is None or value != lead.offer.attribute(constraint.match_attribute):
                return False
    return True
