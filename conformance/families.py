"""The families of random clusters, as combinations of features."""

import random
from collections.abc import Callable

from conformance.control_plane import Object
from conformance.generate import (
    Cluster,
    affinity,
    devices,
    placement,
    ports,
    priorities,
    profile,
    resources,
    spread,
    volumes,
)
from conformance.rare_features import (
    attachments,
    ephemeral,
    errors,
    extenders,
    inline_disks,
    migrated_volumes,
    nominated,
    resize,
)

Feature = Callable[[Cluster], None]
# family: (features always on, features that are on in a third of the clusters)
FAMILIES: dict[str, tuple[list[Feature], list[Feature]]] = {
    "resources": ([resources], []),
    "placement": ([placement], [ports]),
    "affinity": ([affinity], [placement]),
    "spread": ([spread], [placement, placement]),
    "preemption": ([priorities], [placement, ports, affinity, spread]),
    "volumes": ([volumes], []),
    "devices": ([devices], []),
    "profiles": ([profile], [resources, placement, affinity, spread]),
    "nominated": ([priorities, nominated], [ports, affinity, spread]),
    "resize": ([resize], [priorities]),
    "inline": ([inline_disks], [priorities]),
    "migrated": ([migrated_volumes], []),
    "ephemeral": ([volumes, ephemeral], []),
    "attachments": ([volumes, attachments], [priorities]),
    "extenders": ([extenders], [priorities, placement]),
    "errors": ([errors], []),
    "mixed": ([], [resources, placement, ports, affinity, spread, volumes, priorities]),
}


def generate(family: str, seed: int) -> tuple[list[Object], Object | None]:
    """The cluster's objects, and its scheduler configuration if it has one."""
    cluster = Cluster(random.Random(f"{family}-{seed}"))
    always, sometimes = FAMILIES[family]
    for feature in dict.fromkeys(always + [f for f in sometimes if cluster.chance(1 / 3)]):
        feature(cluster)
    return cluster.objects, cluster.config
