"""What a snapshot keeps of each object. The typed objects already lack env values, commands and arguments."""

import msgspec
from msgspec.structs import replace

from schedwhy.api import policy, storage
from schedwhy.api.meta import Condition, Object, ObjectMeta
from schedwhy.api.pod import DELETION_COST, MIRROR, ContainerStatus, Pod, PodSpec, Volume, Waiting
from schedwhy.api.workloads import JobTemplate, Workload

_ANNOTATIONS = {
    MIRROR,
    DELETION_COST,
    policy.NAMESPACE_NODE_SELECTOR,
    policy.DEFAULT_TOLERATIONS,
    policy.TOLERATIONS_WHITELIST,
    storage.BIND_COMPLETED,
    storage.PROVISIONED_BY,
    storage.SELECTED_NODE,
    storage.BETA_STORAGE_CLASS,
    storage.MIGRATED_PLUGINS,
    *storage.DEFAULT_CLASS,
}
EVENT_REASONS = ("FailedScheduling", "FailedCreate", "FailedMount", "FailedAttachVolume", "ProvisioningFailed")


def is_wanted(obj: Object) -> bool:
    return not isinstance(obj, policy.Event) or obj.reason in EVENT_REASONS or obj.from_autoscaler


def _meta(meta: ObjectMeta) -> ObjectMeta:
    if meta.annotations.keys() <= _ANNOTATIONS:
        return meta
    return replace(meta, annotations={key: value for key, value in meta.annotations.items() if key in _ANNOTATIONS})


def _claim(claim: storage.ClaimTemplate) -> storage.ClaimTemplate:
    return replace(claim, metadata=_meta(claim.metadata))


def _spec(spec: PodSpec, keep_positions: bool) -> PodSpec:
    volumes = []
    for volume in spec.volumes:
        if volume.ephemeral:
            source = replace(volume.ephemeral, volume_claim_template=_claim(volume.ephemeral.volume_claim_template))
            volume = replace(volume, ephemeral=source)
        if keep_positions or volume != Volume(name=volume.name):
            volumes.append(volume)
    return replace(spec, volumes=tuple(volumes))


def _condition(condition: Condition) -> Condition | None:
    if condition.type == "Ready":
        return Condition("Ready", condition.status)
    if condition.type in ("DisruptionTarget", "PodResizePending"):
        return Condition(condition.type, condition.status, condition.reason)
    return condition if condition.type == "PodScheduled" and condition.status != "True" else None


def _statuses(statuses: tuple[ContainerStatus, ...]) -> tuple[ContainerStatus, ...]:
    """A waiting message can quote a command or a secret's key, so only the reason is kept."""
    return tuple(
        replace(s, state=replace(s.state, waiting=Waiting(s.state.waiting.reason))) if s.state.waiting else s
        for s in statuses
        if s.state.waiting or s.resources
    )


def _pod(pod: Pod) -> Pod:
    status = replace(
        pod.status,
        conditions=tuple(filter(None, map(_condition, pod.status.conditions))),
        container_statuses=_statuses(pod.status.container_statuses),
        init_container_statuses=_statuses(pod.status.init_container_statuses),
    )
    # Fixes patch a pending pod's volumes by position.
    return replace(pod, spec=_spec(pod.spec, keep_positions=not pod.spec.node_name), status=status)


def _workload(workload: Workload) -> Workload:
    template = workload.template()
    template = replace(template, metadata=_meta(template.metadata), spec=_spec(template.spec, keep_positions=True))
    source = replace(
        workload.pod_source,
        template=msgspec.Raw(msgspec.json.encode(template)),
        template_digest=workload.digest(),
        volume_claim_templates=tuple(map(_claim, workload.spec.volume_claim_templates)),
    )
    return replace(
        workload,
        spec=replace(workload.spec, job_template=JobTemplate(source)) if workload.spec.job_template else source,
    )


def redacted(obj: Object) -> Object:
    obj = replace(obj, metadata=_meta(obj.metadata), api_version="")
    return _pod(obj) if isinstance(obj, Pod) else _workload(obj) if isinstance(obj, Workload) else obj
