from collections.abc import Iterator

from schedwhy.api.pod import Pod
from schedwhy.api.policy import PriorityClass
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.interface import Plugin
from schedwhy.framework.remedy import Cost, Edit, Remedy

PRIORITY = "raise-priority"


class DefaultPreemption(Plugin):
    """The cycle runs preemption itself when this plugin is enabled."""

    points = ("preEnqueue", "postFilter")


def higher_priorities(pod: Pod, snapshot: Snapshot, node: int) -> Iterator[Remedy]:
    """Existing classes that would outrank more of the node's pods, the lowest first. Never a system class."""
    own = pod.spec.priority or 0
    already = 0 if pod.spec.preemption_policy == "Never" else sum(p.priority < own for p in snapshot.pods_on[node])
    for step, option in enumerate(sorted(snapshot.of(PriorityClass).values(), key=lambda option: option.value)):
        outranked = sum(other.priority < option.value for other in snapshot.pods_on[node])
        if outranked > already and option.preemption_policy != "Never" and not option.name.startswith("system-"):
            already = outranked
            yield Remedy(
                kind=PRIORITY,
                summary=f"Use the priority class {option.name} ({option.value})",
                cost=Cost.NOTABLE + 10 + step / 10,
                caveat="the pod can then evict others whenever it is scheduled",
                edits=(Edit("set", ("priorityClassName",), option.name),),
            )
