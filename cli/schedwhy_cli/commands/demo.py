import typer

from schedwhy_cli import options as o
from schedwhy_cli.commands.explain import AllNamespaces, Format, Node, Output, Pods, explain


def demo(
    pods: Pods = None,
    all_namespaces: AllNamespaces = False,
    node: Node = None,
    verbose: o.Verbose = False,
    output: Output = Format.TEXT,
) -> None:
    """Explain a pending pod of a bundled 30-node cluster. Needs no cluster."""
    from importlib.resources import as_file, files

    from schedwhy_cli.render.page import complain

    with as_file(files("schedwhy_cli") / "demo-cluster.json.gz") as path:
        named = pods or (None if all_namespaces else ["shop/checkout-7d9f8b6c5-x2k4p"])
        try:
            explain(named, None, all_namespaces, None, node, verbose, output, [str(path)], assume_complete=True)
        except typer.Exit:
            # The demo's pods are meant to be stuck, so that is no failure.
            if output is Format.TEXT and not (pods or all_namespaces):
                complain("next", "`schedwhy demo -A` triages this cluster; `schedwhy explain POD` reads your own")
