from typing import Annotated

import typer

from schedwhy_cli import options as o


def snapshot(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Where to write it, such as cluster.json.gz.")],
    dump: o.Dump = None,
    assume_complete: o.AssumeComplete = False,
    namespace: o.Namespace = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    timeout: o.Timeout = o.TIMEOUT,
) -> None:
    """Save the cluster, or convert a dump, as one small file without secrets, env values or commands."""
    from schedwhy.api import kinds
    from schedwhy.sources.snapshot_file import write
    from schedwhy.words import plural
    from schedwhy_cli.render.page import complain
    from schedwhy_cli.source import Source

    store = Source(dump, kubeconfig, context, timeout, namespace).read(lambda _: kinds.ALL)
    if assume_complete:
        store.assume_complete()
    for warning in [*store.warnings, *(f"Incomplete: {why}." for why in store.partial.values())]:
        complain("warning", warning)
    complain("wrote", f"{plural(write(store, file), 'object')} to {file}")
