"""A node's label gives its number of licence seats. Each pod labelled `licensed` takes one."""

from schedwhy.plugin import FilterPlugin, Node, Pod, Reject, ScorePlugin


class Licence(FilterPlugin, ScorePlugin):
    def _seats(self, node: Node) -> int:
        return int(node.metadata.labels.get(self.args["label"], 0))

    def _free(self, node: Node, pods: list[Pod]) -> int:
        return self._seats(node) - sum("licensed" in pod.metadata.labels for pod in pods)

    def filter(self, pod: Pod, node: Node, pods: list[Pod]) -> Reject | None:
        if "licensed" not in pod.metadata.labels or self._free(node, pods) > 0:
            return None
        if not self._seats(node):
            return Reject("node(s) had no licence", resolvable=False)
        return Reject("node(s) had no free seat", resolvable=True, detail="every licence seat is taken")

    def score(self, pod: Pod, node: Node, pods: list[Pod]) -> int:
        return max(0, min(100, 10 * self._free(node, pods)))
