"""The commands that carry out a fix. schedwhy prints them and never runs them."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from schedwhy.api.affinity import PREFERRED, REQUIRED
from schedwhy.api.pod import Pod
from schedwhy.api.untyped import Path, at, plain
from schedwhy.api.workloads import Workload
from schedwhy.fixes.patches import Operation, patch
from schedwhy.framework.evidence import kubectl
from schedwhy.framework.remedy import Edit, Item, Remedy

_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def cluster_commands(remedies: Sequence[Remedy]) -> Iterator[str]:
    for remedy in remedies:
        if remedy.commands is not None:
            yield from remedy.commands
            continue
        for document in remedy.create:
            submitted = {key: value for key, value in document.items() if key != "status"}
            yield f"printf %s {shlex.quote(as_json(submitted))} | kubectl create -f -"


def patch_command(kind: str, namespace: str, name: str, operations: list[Operation]) -> str:
    return kubectl("patch", kind.lower(), name, "--type=json", "-p", as_json(operations), namespace=namespace)


def set_resources(kind: str, namespace: str, name: str, edits: Sequence[Edit]) -> list[str] | None:
    """The shorter form, where the edits only set regular containers' requests and limits."""
    flags: dict[str, dict[str, list[str]]] = {}
    for edit in edits:
        match edit.path:
            case ("containers", Item(fields), "resources", str(side), resource) if resource in ("cpu", "memory"):
                flags.setdefault(fields["name"], {}).setdefault(side, []).append(f"{resource}={edit.value}")
            case _:
                return None
    if len(flags) != 1:  # two commands would start two rollouts
        return None
    ((container, sides),) = flags.items()
    options = (f"--{side}={','.join(amounts)}" for side, amounts in sides.items())
    return [kubectl("set", "resources", f"{kind.lower()}/{name}", "-c", container, *options, namespace=namespace)]


def _recreate(kind: str, namespace: str, name: str, operations: list[Operation]) -> str:
    get = kubectl("get", kind.lower(), name, "-o", "json", namespace=namespace)
    change = kubectl("patch", "--local", "-f", "-", "--type=json", "-p", as_json(operations), "-o", "json")
    return f"{get} | {change} | kubectl replace --force -f -"


def recreate_job(job: Workload, edits: Sequence[Edit]) -> str:
    """A Job's template is immutable. The server generates the selector and its labels anew."""
    document = plain(job)
    generated: list[Path] = [
        ("spec", "selector"),
        *(("spec", "template", "metadata", "labels", key) for key in _JOB_LABELS),
    ]
    removals, document = patch(
        document, (), [Edit("remove", path) for path in generated if at(document, path) is not None]
    )
    return _recreate(
        job.kind, job.namespace, job.name, removals + patch(document, (*job.template_path, "spec"), edits)[0]
    )


def _merged_keys(spec: Any) -> Iterator[Path]:
    """The server has merged these keys into the selectors, and refuses a new pod that has both."""
    terms: list[Path] = [
        ("topologySpreadConstraints", i) for i in range(len(spec.get("topologySpreadConstraints", ())))
    ]
    for side in ("podAffinity", "podAntiAffinity"):
        for strength, inner in ((REQUIRED, ()), (PREFERRED, ("podAffinityTerm",))):
            terms += [
                ("affinity", side, strength, i, *inner)
                for i in range(len(at(spec, ("affinity", side, strength)) or ()))
            ]
    for term in terms:
        selected = {rule["key"] for rule in at(spec, (*term, "labelSelector", "matchExpressions")) or ()}
        yield from (
            (*term, field)
            for field in ("matchLabelKeys", "mismatchLabelKeys")
            if selected & set(at(spec, (*term, field)) or ())
        )


def in_place(edits: Sequence[Edit]) -> bool:
    """Whether the API server lets a pod take these edits."""
    return all(
        (edit.action, edit.path[0]) in (("append", "tolerations"), ("remove", "schedulingGates")) for edit in edits
    )


def change_pod(pod: Pod, operations: list[Operation], changed: Pod, edits: Sequence[Edit]) -> str:
    if in_place(edits):
        return patch_command("pod", pod.namespace, pod.name, operations)
    document = plain(changed)
    removals = patch(document, ("spec",), [Edit("remove", path) for path in _merged_keys(document["spec"])])[0]
    return _recreate("pod", pod.namespace, pod.name, operations + removals)
