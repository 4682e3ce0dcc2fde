from enum import StrEnum
from typing import Annotated

import typer

from schedwhy_cli import options as o


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    YAML = "yaml"


def capacity(
    filename: o.Manifests = None,
    workload: Annotated[
        list[str] | None, typer.Option(metavar="KIND/NAME", help="Use a workload of the cluster as the manifest.")
    ] = None,
    namespace: o.Namespace = None,
    target: Annotated[
        int | None, typer.Option(min=1, max=20_000, metavar="N", help="Count the nodes needed for N more replicas.")
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="NODE|FILE", help="The nodes to add. Default: the best existing ones.")
    ] = None,
    enable_admission_plugins: o.AdmissionPlugins = "",
    output: Annotated[Format, typer.Option("--output", "-o")] = Format.TEXT,
    dump: o.Dump = None,
    assume_complete: o.AssumeComplete = False,
    scheduler_config: o.SchedulerConfig = None,
    kubernetes_version: o.KubernetesVersion = None,
    feature_gates: o.FeatureGates = "",
    call_extenders: o.CallExtenders = False,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    timeout: o.Timeout = o.TIMEOUT,
) -> None:
    """Say how many more replicas fit, what stops the next, and how many nodes a target needs."""
    from schedwhy.errors import InputError
    from schedwhy.questions import plans
    from schedwhy.questions.capacity import measure
    from schedwhy_cli.manifest import load_with_manifest
    from schedwhy_cli.render.capacity import show_capacity
    from schedwhy_cli.source import Source, settings

    if not (filename or workload):
        raise InputError("give a manifest with -f, or a workload of the cluster with --workload")
    chosen = settings(
        assume_complete, scheduler_config, kubernetes_version, feature_gates, call_extenders, enable_admission_plugins
    )
    source = Source(dump, kubeconfig, context, timeout, namespace)
    scheduler, manifest, _ = load_with_manifest(source, chosen, filename or [], workload or [], moves_pods=bool(target))
    models = [request.model for request in plans.node_requests(scheduler.snapshot, like)] if like else []
    results = measure(scheduler, manifest, target, models)
    show_capacity(results, scheduler.warnings, output)
    statuses = {result.exit_status for result in results}
    raise typer.Exit(1 if 1 in statuses else max(statuses))
