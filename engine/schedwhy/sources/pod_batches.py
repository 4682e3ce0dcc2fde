"""A snapshot's pods, with what replicas share stored once. Decoding it for each would take most of a run."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from schedwhy.api.meta import Model
from schedwhy.api.pod import Container, Pod


class _Own(Model, frozen=True):
    """What one pod adds to its template."""

    template: int
    name: str = ""
    uid: str = ""
    creation_timestamp: str | None = None
    node_name: str = ""
    start_time: str | None = None
    containers: tuple[Container, ...] = ()


def _completed(template: Pod, own: _Own) -> Pod:
    return Pod(
        replace(template.metadata, name=own.name, uid=own.uid, creation_timestamp=own.creation_timestamp),
        spec=replace(template.spec, node_name=own.node_name, containers=own.containers),
        status=replace(template.status, start_time=own.start_time),
    )


def pack(pods: Iterable[Any]) -> dict[str, object]:
    templates: dict[bytes, int] = {}
    items = []
    for pod in pods:
        number = templates.setdefault(msgspec.json.encode(_completed(pod, _Own(0))), len(templates))
        meta, spec = pod.metadata, pod.spec
        items.append(
            _Own(
                number,
                meta.name,
                meta.uid,
                meta.creation_timestamp,
                spec.node_name,
                pod.status.start_time,
                spec.containers,
            )
        )
    return {"templates": list(map(msgspec.Raw, templates)), "items": items}


def unpack(templates: list[Pod], items: msgspec.Raw) -> list[Pod]:
    return [_completed(templates[own.template], own) for own in msgspec.json.decode(items, type=list[_Own])]
