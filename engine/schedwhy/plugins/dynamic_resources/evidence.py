from collections.abc import Hashable, Sequence
from typing import Self

from schedwhy.api.devices import DeviceRequest, ExactRequest, ResourceClaim
from schedwhy.framework.evidence import Evidence
from schedwhy.plugins.dynamic_resources.allocator import AllocationError, Inventory, Offer, request_name
from schedwhy.plugins.dynamic_resources.cel import Undecided
from schedwhy.words import listing, plural


class DevicesShort(Evidence, frozen=True):
    claim: str
    request: str
    device_class: str
    wanted: int
    present: int
    matching: int
    free: int
    holders: tuple[str, ...]
    # The selector that turns down devices of the class, and what those devices publish.
    selector: str | None
    published: tuple[str, ...]
    constraints: tuple[str, ...]

    @property
    def _state(self) -> str:
        if not self.present:
            return "absent"
        return (
            "unmatched"
            if self.selector and self.matching < self.wanted
            else "short"
            if self.free < self.wanted
            else "together"
        )

    def topic(self) -> Hashable:
        return self.claim, self.request, self._state

    def distance(self) -> float:
        return {"absent": 1, "unmatched": 0.7, "short": 0.3, "together": 0.2}[self._state]

    def _why(self, peers: Sequence[Self]) -> str:
        if self._state == "unmatched":
            seen = listing((value for peer in peers for value in peer.published), 3, "or")
            return f"its selector `{self.selector}` turns down the devices" + (f" (they have {seen})" if seen else "")
        if self._state == "together":
            return (
                f"the free devices do not share {listing(self.constraints)}"
                if self.constraints
                else "its requests compete for the same devices"
            )
        return f"the rest is held by {listing((h for peer in peers for h in peer.holders), 2)}" if self.holders else ""

    def brief(self, peers: Sequence[Self]) -> str:
        if not self.present:
            return f"has no device of class {self.device_class}"
        return (
            f"claim {self.claim} wants {self.wanted}: {self.present} present, {self.matching} matching, {self.free}"
            " free"
        )

    def detail(self) -> str:
        return "; ".join(filter(None, [f"request {self.request}: {self.brief([self])}", self._why([self])]))

    def cause(self, peers: Sequence[Self], where: str) -> str:
        wants = f"claim {self.claim} wants {plural(self.wanted, f'{self.device_class} device')}"
        if self._state in ("unmatched", "together"):
            return f"{wants}, but {self._why(peers)} on {where}"
        if not self.present:
            return f"{wants}, and none is published on {where}"
        return "; ".join(
            filter(None, [f"{wants}, but at most {max(p.free for p in peers)} is free on {where}", self._why(peers)])
        )


def _holder(claim: ResourceClaim) -> str:
    return (
        f"{claim.namespace}/{claim.status.reserved_for[0].name}" if claim.status.reserved_for else f"claim {claim.key}"
    )


def _published(selector: str, offer: Offer) -> list[str]:
    values = {name: next(iter(value.values()), "") for name, value in offer.device.attributes.items()}
    values |= {name: size.value for name, size in offer.device.capacity.items()}
    return [f"{name} {value}" for name, value in values.items() if name.rpartition("/")[2] in selector]


def _count(
    inventory: Inventory, claim: ResourceClaim, request: DeviceRequest, option: ExactRequest, offers: list[Offer]
) -> DevicesShort:
    present, matching, turned_down = [], [], []
    for offer in offers:
        try:
            if not inventory.failing_selector(claim, option, offer, class_only=True):
                present.append(offer)
                selector = inventory.failing_selector(claim, option, offer)
                turned_down.append((selector, offer)) if selector else matching.append(offer)
        except (AllocationError, Undecided):
            continue  # the search never got to this device
    return DevicesShort(
        claim.name,
        request_name(request, option),
        option.device_class_name,
        max(1, len(matching)) if option.allocation_mode == "All" else option.count or 1,
        len(present),
        len(matching),
        sum(inventory.usable(option, offer) for offer in matching),
        tuple(dict.fromkeys(_holder(inventory.in_use[offer.id]) for offer in matching if offer.id in inventory.in_use)),
        turned_down[0][0] if turned_down else None,
        tuple(dict.fromkeys(value for selector, offer in turned_down for value in _published(selector, offer))),
        tuple(constraint.match_attribute for constraint in claim.spec.devices.constraints),
    )


def shortage(inventory: Inventory, claims: list[ResourceClaim], node: int) -> DevicesShort:
    """The request that is furthest from being met, by its best alternative."""
    offers = inventory.offers(node)

    def spare(count: DevicesShort) -> int:
        return count.free - count.wanted

    best = (
        max((_count(inventory, c, r, o, offers) for o in r.options), key=spare)
        for c in claims
        for r in c.spec.devices.requests
    )
    return min(best, key=spare)
