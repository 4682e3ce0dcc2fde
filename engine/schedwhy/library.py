"""The Python API."""

import os
from collections.abc import Mapping

from schedwhy.errors import InputError
from schedwhy.questions.explanation import Explanation, explain_pod
from schedwhy.questions.subjects import resolve
from schedwhy.scheduler import Scheduler, Settings
from schedwhy.sources.dumps import read_dumps

__all__ = ["Cluster", "Explanation", "load"]


class Cluster:
    """A loaded cluster. Get one from `load`."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    @property
    def warnings(self) -> list[str]:
        return list(self._scheduler.warnings)

    @property
    def pending(self) -> list[str]:
        """The pods without a node, as `namespace/name`."""
        return sorted(self._scheduler.snapshot.pending)

    def explain(self, pod: str) -> Explanation:
        """Takes `name` or `namespace/name`."""
        for found in resolve(self._scheduler.snapshot, [pod], None).pods.values():
            return explain_pod(self._scheduler, found)
        raise InputError(f"{pod} has no pending pods")


def load(
    *dumps: str | os.PathLike[str],
    assume_complete: bool = False,
    scheduler_config: str | os.PathLike[str] | None = None,
    kubernetes_version: str | None = None,
    feature_gates: Mapping[str, bool] | None = None,
) -> Cluster:
    """Read files, folders, archives or snapshots. Raises InputError."""
    config = os.fspath(scheduler_config) if scheduler_config else None
    return Cluster(
        Scheduler(
            read_dumps(os.fspath(dump) for dump in dumps),
            Settings(assume_complete, config, kubernetes_version, feature_gates),
        )
    )
