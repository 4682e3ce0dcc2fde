"""The objects that a source gave, and what it is known to lack."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, TypeVar, cast

from schedwhy.api.kinds import ALL
from schedwhy.api.meta import Object

O = TypeVar("O", bound=Object)  # noqa: E741


class Store:
    def __init__(self) -> None:
        self.objects: dict[type[Object], dict[str, Object]] = {}
        # Kinds that were listed, even if there were none: an absent object does not exist.
        self.listed: set[type[Object]] = set()
        # Kinds that the source failed to list in full, with the reason.
        self.partial: dict[type[Object], str] = {}
        # Set when the source vouches for its list of pods, so that no guess is made about it.
        self.all_pods = False
        # Some pod has no priority, and names a class that the input lacks.
        self.unranked = False
        self.version = ""
        self.default_namespace = ""
        self.scheduler_config: dict[str, Any] | None = None
        self.warnings: list[str] = []
        # Whole JSON documents by the id of their typed object, kept only for extenders.
        self.originals: dict[int, tuple[Object, bytes]] | None = None

    def add(self, *objects: Object) -> None:
        """A later object replaces an earlier one of the same kind and name."""
        for kind, run in groupby(objects, type):
            self.listed.add(kind)
            self.objects.setdefault(kind, {}).update({obj.key: obj for obj in run})

    def of(self, kind: type[O]) -> Mapping[str, O]:
        return cast(Mapping[str, O], self.objects.get(kind, {}))

    def knows(self, kind: type[Object]) -> bool:
        return kind in self.listed and kind not in self.partial

    def assume_complete(self) -> None:
        self.listed, self.partial, self.all_pods = set(ALL), {}, True

    def merge(self, later: "Store") -> None:
        """Take in another source. One that lists a kind in full makes up for one that does not."""
        whole = {kind for store in (self, later) for kind in store.listed if store.lists_everywhere(kind)}
        self.partial = {kind: why for kind, why in (self.partial | later.partial).items() if kind not in whole}
        for kind, objects in later.objects.items():
            self.objects[kind] = self.objects[kind] | objects if kind in self.objects else objects
        self.listed |= later.listed
        self.all_pods |= later.all_pods
        self.version = later.version or self.version
        self.default_namespace = later.default_namespace or self.default_namespace
        self.scheduler_config = later.scheduler_config or self.scheduler_config
        self.warnings += later.warnings

    def lists_everywhere(self, kind: type[Object]) -> bool:
        """Whether the objects of this kind come from more than one namespace, or need none."""
        namespaces = (obj.namespace for obj in self.of(kind).values())
        one = next(namespaces, "")
        return self.knows(kind) and (not kind.namespaced or any(other != one for other in namespaces))
