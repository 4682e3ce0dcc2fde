"""Ways to get devices. A claim's spec is immutable, so a smaller request is a new claim."""

from collections.abc import Iterator

from msgspec.structs import replace

from schedwhy.api.devices import DeviceClaim, DeviceRequest, ResourceClaim, ResourceClaimSpec
from schedwhy.api.meta import ObjectMeta
from schedwhy.api.pod import Pod
from schedwhy.framework.evidence import kubectl
from schedwhy.framework.remedy import Cost, Edit, Item, Remedy
from schedwhy.plugins.dynamic_resources.allocator import Inventory
from schedwhy.plugins.dynamic_resources.evidence import DevicesShort
from schedwhy.plugins.remedies import manifest


def _changed(devices: DeviceClaim, name: str, **fields: object) -> DeviceClaim:
    def change(request: DeviceRequest) -> DeviceRequest:
        if request.name != name.partition("/")[0]:
            return request
        options = tuple(replace(option, **fields) for option in request.options)
        return replace(request, exactly=options[0]) if request.exactly else replace(request, first_available=options)

    return replace(devices, requests=tuple(map(change, devices.requests)))


def _relaxations(devices: DeviceClaim, short: DevicesShort) -> Iterator[tuple[str, DeviceClaim]]:
    if short.selector:
        yield f"without the selector of request {short.request}", _changed(devices, short.request, selectors=())
    if short.wanted > 1 and short.free:
        count = min(short.free, short.wanted - 1)
        yield (
            f"for {count} in request {short.request}",
            _changed(devices, short.request, allocation_mode="ExactCount", count=count),
        )
    if devices.constraints:
        yield "without the matchAttribute constraint", replace(devices, constraints=())
    if len(devices.requests) > 1 and not any(constraint.requests for constraint in devices.constraints):
        rest = tuple(request for request in devices.requests if request.name != short.request.partition("/")[0])
        yield f"without request {short.request}", replace(devices, requests=rest)


def get_devices(
    pod: Pod, inventory: Inventory, claims: list[ResourceClaim], short: DevicesShort, node: int
) -> Iterator[Remedy]:
    claim = next(claim for claim in claims if claim.name == short.claim)
    held = (inventory.in_use[offer.id] for offer in inventory.offers(node) if offer.id in inventory.in_use)
    for holder in list({other.key: other for other in held}.values())[:4] if short.holders or short.constraints else ():
        users = [f"pod/{consumer.name}" for consumer in holder.status.reserved_for]
        yield Remedy(
            kind="free-devices",
            summary=f"Release the devices of claim {holder.key}",
            cost=Cost.HEAVY,
            caveat="whatever uses them stops",
            delete=(holder,),
            commands=(kubectl("delete", *(users or [f"resourceclaim/{holder.name}"]), namespace=holder.namespace),),
        )
    for entry in (entry for entry in pod.spec.resource_claims if entry.resource_claim_name == claim.name):
        for how, devices in _relaxations(claim.spec.devices, short):
            name = f"{claim.name}-new"
            yield Remedy(
                kind="new-device-claim",
                summary=f"Use a new claim like {claim.name}, but {how}",
                cost=Cost.HEAVY + 2,
                caveat="only if the pod can work with those devices",
                edits=(Edit("set", ("resourceClaims", Item({"name": entry.name}), "resourceClaimName"), name),),
                create=(
                    manifest(
                        ResourceClaim(ObjectMeta(name, namespace=claim.namespace), spec=ResourceClaimSpec(devices))
                    ),
                ),
            )
