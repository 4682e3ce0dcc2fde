"""What a simulator built on the real API server and scheduler pays, and whether it agrees with schedwhy."""

import time
from collections.abc import Iterator
from pathlib import Path

from bench.make_cluster import objects
from conformance.check import judge
from conformance.control_plane import ControlPlane
from conformance.rare_features import CONFIG
from conformance.record import decide_loaded

EVERY_CANDIDATE = {"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}}
NO_SAMPLING = {**CONFIG, "percentageOfNodesToScore": 100, "profiles": [{"pluginConfig": [EVERY_CANDIDATE]}]}


def decisions(nodes: int, folder: Path) -> Iterator[tuple[str, float, str | None]]:
    """For each pending pod: the seconds to start, load and decide, and any disagreement."""
    *cluster, fits, too_big, preempts = objects(nodes)
    started = time.perf_counter()
    with ControlPlane() as plane:
        plane.load(cluster)
        loading = time.perf_counter() - started
        for pod in (too_big, fits, preempts):
            name, started = pod["metadata"]["name"], time.perf_counter()
            plane.create(pod)
            case = decide_loaded(plane, NO_SAMPLING)
            seconds = loading + time.perf_counter() - started
            plane.call("DELETE", f"{plane.path(pod)}/{name}", {"gracePeriodSeconds": 0})
            yield name, seconds, judge({"name": name, **case}, folder)
