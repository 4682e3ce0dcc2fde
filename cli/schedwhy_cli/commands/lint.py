from enum import StrEnum
from typing import Annotated

import typer

from schedwhy_cli import options as o


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    YAML = "yaml"
    SARIF = "sarif"
    GITHUB = "github"


class Threshold(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    NEVER = "never"


def lint(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH | -]...", show_default=False)] = None,
    expr: Annotated[
        str | None, typer.Option(metavar="SELECTOR", help="Check one expression, such as 'cores>4,cores<16'.")
    ] = None,
    select: Annotated[list[str] | None, typer.Option(metavar="RULE,...", help="Run only these rules.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE,...", help="Skip these rules.")] = None,
    fail_on: Annotated[Threshold | None, typer.Option(help="The least severity that exits 1. Default: error.")] = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Default: .schedwhy.yaml, if the working folder has one.")
    ] = None,
    output: Annotated[Format, typer.Option("--output", "-o")] = Format.TEXT,
    kubernetes_version: o.KubernetesVersion = None,
    feature_gates: o.FeatureGates = "",
    enable_admission_plugins: o.AdmissionPlugins = "",
    dump: o.Dump = None,
    assume_complete: o.AssumeComplete = False,
    live: Annotated[bool, typer.Option("--live", help="Also check against the live cluster's nodes.")] = False,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    timeout: o.Timeout = o.TIMEOUT,
) -> None:
    """Find scheduling fields that the API server would refuse, or that cannot mean what was intended."""
    from schedwhy.errors import InputError
    from schedwhy.lint.configuration import load_configuration
    from schedwhy.lint.expression import check_expression
    from schedwhy.lint.runner import Linter
    from schedwhy.scheduler import Scheduler
    from schedwhy_cli.render.lint import show_expression, show_findings
    from schedwhy_cli.source import Source, settings

    if bool(paths) == (expr is not None):
        raise InputError("give paths to lint, or one expression with --expr")
    own = load_configuration(config).overridden(select, ignore, fail_on, kubernetes_version, enable_admission_plugins)
    chosen = settings(
        assume_complete, None, own.kubernetes_version, feature_gates, False, ",".join(own.admission_plugins)
    )
    scheduler = (
        Scheduler(Source(dump, kubeconfig, context, timeout).read(lambda _: ()), chosen) if dump or live else None
    )
    if expr is not None:
        verdict = check_expression(expr, scheduler.snapshot.nodes if scheduler else None)
        show_expression(verdict, output)
        raise typer.Exit(1 if verdict.problems else 0)
    linter = Linter(own, chosen, scheduler)
    for path in paths or ():
        linter.lint_source(path)
    show_findings(linter, output)
    raise typer.Exit(linter.exit_status)
