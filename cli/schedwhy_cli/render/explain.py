"""The answer to `explain`, in each format."""

from typing import Any

from schedwhy.questions.explanation import Explanation
from schedwhy.questions.triage import Report
from schedwhy_cli.render.page import Page, complain
from schedwhy_cli.render.pod import show_explanation

# Beyond this many node traces a report runs to gigabytes.
_MOST_TRACES = 100_000


def _entries(explanation: Explanation, traces: bool) -> list[dict[str, Any]]:
    entry = explanation.to_dict(traces)

    def renamed(fix: dict[str, Any], name: str) -> dict[str, Any]:
        own = {"action": "patch", "kind": "Pod", "name": explanation.diagnosis.pod.name}.items()
        return fix | {"changes": [c | {"name": name} if own <= c.items() else c for c in fix["changes"]]}

    copies = (
        entry | {"pod": p.key, "sameAs": explanation.pod, "fixes": [renamed(f, p.name) for f in entry["fixes"]]}
        for p in explanation.alike
    )
    return [entry, *copies]


def as_data(report: Report, verbose: bool) -> dict[str, Any]:
    pods = sum(1 + len(explanation.alike) for explanation in report.explanations)
    traces = verbose or pods == 1 or pods * len(report.scheduler.snapshot.nodes) <= _MOST_TRACES
    cut = [] if traces else ["The node traces are left out for their size; pass -v, or name one pod."]
    groups = [
        {
            "workload": g.workload,
            "pods": [pod.key for pod in g.pods],
            "since": g.since,
            "outcome": g.explanation and g.explanation.outcome,
            "status": g.status or None,
        }
        for g in report.groups()
    ]
    return {
        "warnings": report.scheduler.warnings + report.notes + cut,
        "pods": [entry for explanation in report.explanations for entry in _entries(explanation, traces)],
        "groups": groups,
        "neverCreated": [entry._asdict() for entry in report.never_created],
    }


def show_report(report: Report, output: str, node: int | None, verbose: bool) -> None:
    for warning in report.scheduler.warnings:
        complain("warning", warning)
    if output == "html":
        from schedwhy_cli.render.html import explain_page

        print(explain_page(report))
    elif output != "text":
        from schedwhy_cli.render.data import show_data

        show_data(as_data(report, verbose), output)
    else:
        _as_text(Page(), report, node, verbose)


def _as_text(page: Page, report: Report, node: int | None, verbose: bool) -> None:
    in_full = (
        not report.triage or node is not None or verbose or (len(report.explanations) == 1 and not report.on_nodes)
    )
    if not in_full or (report.triage and not report.explanations):
        from schedwhy_cli.render.triage import show_triage

        show_triage(page, report)
    for workload, reason in report.never_created:
        page.headline(f"{workload} cannot create its pods: {reason}", "red")
    for note in report.notes:
        page.headline(note, "green")
    for explanation in report.explanations if in_full else ():
        show_explanation(page, explanation, node, verbose)
    page.print()
