from collections.abc import Sequence
from typing import Self

from schedwhy.api.node import Node, Taint
from schedwhy.api.pod import Pod
from schedwhy.api.well_known import UNSCHEDULABLE
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.evidence import Evidence, Stage, kubectl
from schedwhy.framework.interface import Filter, FixedFilter, Plugin, Rejection, Status
from schedwhy.framework.remedy import Cost, Edit, Item, Remedy

CORDON = Taint(UNSCHEDULABLE, effect="NoSchedule")


class Cordoned(Evidence, frozen=True):
    stage = Stage.ACCESS

    def detail(self) -> str:
        return "cordoned"

    def distance(self) -> float:
        return 0.1

    def cause(self, peers: Sequence[Self], where: str) -> str:
        return f"there is a cordon on {where}"


def uncordon(node: Node) -> list[Remedy]:
    edits = [Edit("remove", ("spec", "unschedulable"))] if node.spec.unschedulable else []
    if CORDON in node.spec.taints:  # the node controller lifts it along with the cordon
        edits.append(Edit("remove", ("spec", "taints", Item({"key": UNSCHEDULABLE}))))
    return [
        Remedy(
            kind="uncordon",
            summary=f"Uncordon {node.name}",
            cost=Cost.SLIGHT + 5,
            caveat="check first that its maintenance is over",
            target=node,
            target_edits=tuple(edits),
            commands=(kubectl("uncordon", node.name),),
        )
    ]


class NodeUnschedulable(Plugin):
    points = ("filter",)
    reads_template_only = True

    def pre_filter(self, pod: Pod, snapshot: Snapshot) -> Filter:
        nodes = snapshot.nodes
        cordoned = 0 if any(toleration.tolerates(CORDON) for toleration in pod.spec.tolerations) else nodes.cordoned
        reason = "node(s) were unschedulable"
        return FixedFilter(
            [Rejection(cordoned, Status.HOPELESS, reason, lambda n: Cordoned(), lambda n: uncordon(nodes.objects[n]))]
        )
