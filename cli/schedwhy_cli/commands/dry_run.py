from enum import StrEnum
from typing import Annotated

import typer

from schedwhy_cli import options as o


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    YAML = "yaml"
    MARKDOWN = "markdown"
    HTML = "html"


def dry_run(
    filename: o.Manifests = None,
    namespace: o.Namespace = None,
    replicas: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Override the replicas of every workload.")
    ] = None,
    workload: Annotated[
        list[str] | None, typer.Option(metavar="KIND/NAME", help="Use a workload of the cluster as the manifest.")
    ] = None,
    drain: Annotated[
        list[str] | None, typer.Option(metavar="NODE|SELECTOR", help="Drain these nodes first. Repeatable.")
    ] = None,
    add_node: Annotated[
        list[str] | None, typer.Option(metavar="LIKE[:N]", help="Add N nodes like a node or a file. Repeatable.")
    ] = None,
    enable_admission_plugins: o.AdmissionPlugins = "",
    verbose: o.Verbose = False,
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
    """Say whether a manifest fits and its rollout finishes, or what a drain or new nodes would do."""
    from schedwhy.cluster.nodeset import union
    from schedwhy.errors import InputError
    from schedwhy.questions import plans
    from schedwhy.questions.dry_run import DryRun
    from schedwhy.workloads.simulation import Plan
    from schedwhy_cli.manifest import load_with_manifest
    from schedwhy_cli.render.dry_run import show_dry_run
    from schedwhy_cli.source import Source, settings

    if not (filename or workload or drain or add_node):
        raise InputError("give a manifest with -f, or a what-if with --drain, --add-node or --workload")
    if replicas is not None and not (filename or workload):
        raise InputError("--replicas needs -f or --workload")
    chosen = settings(
        assume_complete, scheduler_config, kubernetes_version, feature_gates, call_extenders, enable_admission_plugins
    )
    source = Source(dump, kubeconfig, context, timeout, namespace)
    scheduler, manifest, others = load_with_manifest(
        source, chosen, filename or [], workload or [], replicas, bool(drain or add_node)
    )
    added = tuple(request for text in add_node or () for request in plans.node_requests(scheduler.snapshot, text))
    drained = union(plans.nodes_to_drain(scheduler.snapshot, text) for text in drain or ())
    result = DryRun(scheduler, Plan(manifest, added, drained), others)
    show_dry_run(result, output, verbose)
    raise typer.Exit(result.exit_status)
