"""One self-contained page for explain and dry-run."""

from typing import Any

import jinja2

from schedwhy.api.well_known import POOL_LABELS, ZONE
from schedwhy.cluster.node_index import NodeIndex
from schedwhy.diagnosis import ranking
from schedwhy.diagnosis.evictions import why_no_preemption
from schedwhy.questions.dry_run import DryRun
from schedwhy.questions.explanation import Explanation
from schedwhy.questions.triage import Report
from schedwhy_cli.render import outcomes
from schedwhy_cli.render.pod import fix_effects, group_row, needs
from schedwhy_cli.render.triage import summary

# Each pod's map and table carry every node, so only the first few pods get them.
_MOST_NODE_ROWS, _RANKED, _GROUPS = 20_000, 10, 12


def _places(nodes: NodeIndex) -> list[dict[str, str]]:
    pool = next((key for key in POOL_LABELS if nodes.having(key)), "")
    return [{"zone": labels.get(ZONE, "no zone"), "pool": labels.get(pool, "no pool")} for labels in nodes.labels]


def _nodes(explanation: Explanation) -> dict[str, Any]:
    """Compact: a status is one letter, and only rejections carry text."""
    results = explanation.nodes
    filters = list(dict.fromkeys(step.plugin for node in results for step in node.filters))
    rows = []
    for node, place in zip(results, _places(explanation.diagnosis.snapshot.nodes), strict=True):
        steps = {step.plugin: step for step in node.filters}
        rows.append(
            {
                "name": node.name,
                "verdict": node.verdict,
                **place,
                "statuses": "".join(steps[name].status[0] if name in steps else "s" for name in filters),
                "details": {name: step.detail for name, step in steps.items() if step.detail},
                "scores": [[score.raw, score.normalized, score.weight] for score in node.scores.values()],
                "victims": node.victims,
            }
        )
    return {
        "filters": filters,
        "scorers": [scores.plugin for scores in explanation.diagnosis.decision.scores],
        "nodes": rows,
    }


def _pod(explanation: Explanation, with_nodes: bool = True) -> dict[str, Any]:
    diagnosis = explanation.diagnosis
    trace, order = diagnosis.trace, ranking.ranked(diagnosis.trace)
    return {
        "explanation": explanation,
        "needs": needs(diagnosis),
        "notes": diagnosis.insights() + explanation.autoscaler + diagnosis.notes(),
        "no_preemption": None if diagnosis.decision.placed else why_no_preemption(trace),
        "groups": [group_row(diagnosis, group) for group in diagnosis.shown_groups[:_GROUPS]],
        "ranked": [trace.node(node) for node in order[:_RANKED] if trace.total(node) is not None],
        "decider": ranking.decider(trace, order),
        "data": _nodes(explanation) if with_nodes else None,
    }


def _render(**values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("schedwhy_cli.render"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {
        "fix_effects": fix_effects,
        "landing": outcomes.landing,
        "manifest_patch": outcomes.manifest_patch,
    }
    # Character references keep the page whole whatever the encoding of standard output.
    return environment.get_template("report.html").render(values).encode("ascii", "xmlcharrefreplace").decode()


def explain_page(report: Report) -> str:
    groups, size = report.groups(), len(report.scheduler.snapshot.nodes)
    facts = [(workload, f"cannot create its pods: {reason}") for workload, reason in report.never_created]
    facts += [
        (group.workload, f"has a node, and is Pending: {group.status}") for group in groups if not group.explanation
    ]
    facts += [("note", note) for note in report.notes + report.scheduler.warnings]
    ordered = sorted(report.explanations, key=lambda explanation: -len(explanation.alike))
    pods = [_pod(explanation, position * size < _MOST_NODE_ROWS) for position, explanation in enumerate(ordered)]
    alone = len(pods) == 1
    return _render(
        title=ordered[0].headline if alone else summary(report, groups),
        status=report.exit_status,
        facts=facts,
        pods=pods,
        alone=alone,
    )


def dry_run_page(result: DryRun) -> str:
    return _render(
        title=outcomes.headline(result),
        status=result.exit_status,
        facts=[*outcomes.details(result), *(("warning", warning) for warning in result.warnings())],
        sections=outcomes.sections(result),
        fixes=result.fixes,
        use=result.node_use(),
        pods=[_pod(result.blocked)] if result.blocked else [],
    )
