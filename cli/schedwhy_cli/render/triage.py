"""Many pending pods as text."""

from datetime import UTC, datetime

from schedwhy.questions.triage import PodGroup, Report
from schedwhy.words import plural
from schedwhy_cli.render.page import Page, colour, word


def age(since: str | None) -> str:
    try:
        seconds = int((datetime.now(UTC) - datetime.fromisoformat(since or "").astimezone(UTC)).total_seconds())
    except (ValueError, OverflowError):
        return ""
    size, unit = next(
        ((size, unit) for size, unit in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= 2 * size), (1, "s")
    )
    return f"{max(0, seconds) // size}{unit}"


def summary(report: Report, groups: list[PodGroup]) -> str:
    waiting = [group for group in groups if group.explanation]
    count = sum(len(group.pods) for group in waiting)
    if waiting and waiting[0].explanation:
        top, verb = waiting[0], "waits" if count == 1 else "wait"
        first = top.explanation.diagnosis.headline(f"The largest, {top.workload},") if top.explanation else ""
        return f"{plural(count, 'pod')} {verb} for a node, in {plural(len(waiting), 'group')}. {first}"
    doubt = "" if report.knows_pods else ", but the input may lack some pods"
    others = f" Outside that, `schedwhy explain -A` finds {plural(report.left_out, 'pod')}." if report.left_out else ""
    return f"No pod{report.scope} waits for a node{doubt}.{others}"


def _group(page: Page, group: PodGroup) -> None:
    explanation, waited = group.explanation, age(group.since)
    size = f"  {plural(len(group.pods), 'pod')}{f', {waited}' if waited else ''}  "
    page.line("  ", (group.workload, "bold"), size, word(explanation.outcome) if explanation else ("has a node", "dim"))
    if explanation is None:
        page.text(f"Not a scheduling problem: {group.status}.", indent=4)
        return
    page.text(explanation.diagnosis.headline(group.pods[0].name), indent=4)
    for said in explanation.autoscaler:
        page.text(said, "dim", indent=4)
    leading = [step for step in explanation.advice if step.leads or not explanation.fixes]
    if leading:
        page.row([("advice  ", "cyan")], leading[0].summary, indent=4)
    elif explanation.fixes:
        page.row([("fix  ", "cyan")], explanation.fixes[0].summary, indent=4)
    if explanation.recorded and not explanation.recorded.agrees:
        page.text(
            f"The scheduler's last word differs. Likely, {explanation.recorded.likely_reason}.", "yellow", indent=4
        )


def show_triage(page: Page, report: Report) -> None:
    groups = report.groups()
    page.headline(summary(report, groups), colour("fits" if not report.exit_status else "blocked"))
    for group in groups:
        _group(page, group)
        page.gap()
    if report.explanations:
        page.text(f"For the nodes, more fixes and their commands: schedwhy explain {groups[0].pods[0].key}", "dim")
        page.gap()
