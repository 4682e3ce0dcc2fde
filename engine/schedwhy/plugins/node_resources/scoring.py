"""Scores from how full a node would be."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from schedwhy.api.pod import Pod
from schedwhy.api.requests import NON_ZERO, Amounts, is_scalar, pod_requests
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.interface import MAX_SCORE, NodeScorer, Plugin, Scorer
from schedwhy.plugins.arithmetic import broken_line, round_half_up
from schedwhy.versions import Behaviour


class _Column(NamedTuple):
    weight: int
    wanted: int
    requested: list[int]
    allocatable: list[int]


def _columns(snapshot: Snapshot, resources: Sequence[Any], wanted: Amounts, non_zero: bool) -> list[_Column]:
    columns = []
    for resource in resources:
        name = resource.name
        if name in ("cpu", "memory", "ephemeral-storage") or (is_scalar(name) and wanted.get(name)):
            held = f"non-zero {name}" if non_zero and name in NON_ZERO else name
            requested = [0] * len(snapshot.nodes) if snapshot.scores_empty_nodes else snapshot.requested(held)
            columns.append(
                _Column(resource.weight or 1, wanted.get(name, 0), requested, snapshot.nodes.allocatable(name))
            )
    return columns


def fit_scorer(pod: Pod, snapshot: Snapshot, strategy: Any) -> Scorer:
    # Upstream overlooks the incoming pod's pod-level requests here.
    wanted = pod_requests(pod, snapshot.release, pod_level=False, defaults=NON_ZERO)
    columns = _columns(snapshot, strategy.weighted_resources, wanted, non_zero=True)
    by_ratio = strategy.type == "RequestedToCapacityRatio"
    shape = broken_line(strategy.requested_to_capacity_ratio.shape) if by_ratio else lambda used: used
    least = strategy.type == "LeastAllocated"

    def score(node: int) -> int:
        total = weights = 0
        for weight, own, requested, allocatable in columns:
            if size := allocatable[node]:
                used = min(requested[node] + own, size)
                points = (size - used) * MAX_SCORE // size if least else shape(used * MAX_SCORE // size)
                if points or not by_ratio:
                    total, weights = total + points * weight, weights + weight
        if not weights:
            return 0
        return round_half_up(total / weights) if by_ratio else total // weights

    return NodeScorer(score)


def _balance(fractions: list[float]) -> int:
    deviation = 0.0
    if len(fractions) == 2:
        deviation = abs((fractions[0] - fractions[1]) / 2)
    elif len(fractions) > 2:
        total = squares = 0.0
        for fraction in fractions:  # not sum(), which compensates rounding from Python 3.12 on
            total += fraction
        mean = total / len(fractions)
        for fraction in fractions:
            squares += (fraction - mean) * (fraction - mean)
        deviation = math.sqrt(squares / len(fractions))
    return int((1 - deviation) * MAX_SCORE)


class NodeResourcesBalancedAllocation(Plugin):
    reads_template_only = True

    def pre_score(self, pod: Pod, snapshot: Snapshot) -> Scorer | None:
        release, resources = snapshot.release, self.args.weighted_resources
        wanted = pod_requests(pod, release, status=True)
        if release.has(Behaviour.BALANCE_SKIPS_BEST_EFFORT) and not any(wanted.get(r.name) for r in resources):
            return None
        columns = _columns(snapshot, resources, wanted, non_zero=False)

        def balance(node: int, copies: int = 1) -> int:
            return _balance(
                [min(1, (used[node] + own * copies) / size[node]) for _, own, used, size in columns if size[node]]
            )

        def change(node: int) -> int:
            return 50 + (50 + balance(node) - balance(node, 0)) // 2

        score: Callable[[int], int] = change if release.has(Behaviour.BALANCE_SCORES_THE_CHANGE) else balance
        return NodeScorer(score)
