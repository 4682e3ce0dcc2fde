"""A scheduler profile: the plugins of each extension point, in order."""

from typing import TYPE_CHECKING

from msgspec import Struct

from schedwhy.framework.interface import Plugin

if TYPE_CHECKING:
    from schedwhy.framework.extender import Extender


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    # Every extension point, by its name in the configuration.
    points: dict[str, tuple[Plugin, ...]]
    weights: dict[str, int]
    percentage_of_nodes_to_score: int = 0
    extenders: tuple["Extender", ...] = ()

    def enables(self, point: str, plugin: str) -> bool:
        return any(enabled.name == plugin for enabled in self.points[point])

    def candidates_to_find(self, nodes: int) -> int:
        """After how many preemption candidates, among this many resolvable nodes, the real scheduler stops."""
        for plugin in self.points["postFilter"]:
            if plugin.name == "DefaultPreemption":
                share = nodes * plugin.args.min_candidate_nodes_percentage // 100
                return int(min(nodes, max(plugin.args.min_candidate_nodes_absolute, share)))
        return 0

    def nodes_to_find(self, nodes: int) -> int:
        """After how many feasible nodes the real scheduler stops looking."""
        if not self.points["score"] and not self.extenders:
            return 1
        percentage = self.percentage_of_nodes_to_score or max(5, 50 - nodes // 125)
        return nodes if nodes < 100 else max(100, nodes * percentage // 100)
