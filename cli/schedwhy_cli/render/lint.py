"""Lint findings, in each format."""

from collections import Counter
from typing import Any
from urllib.parse import quote

import msgspec

from schedwhy import __version__
from schedwhy.lint.expression import Verdict
from schedwhy.lint.runner import Finding, Linter
from schedwhy.words import listing, plural
from schedwhy_cli.render.data import show_data, show_json
from schedwhy_cli.render.page import Page, complain, visible, word


def _as_text(page: Page, linter: Linter) -> None:
    for finding in linter.findings:
        refused = ", refused by the API server" if finding.rejected_by_api else ""
        page.line(
            (f"{finding.file}:{finding.line}:{finding.column}", "bold"),
            " ",
            word(finding.severity),
            f" [{finding.rule}]{refused}",
        )
        page.text(f"{finding.object}: {finding.message}")
        start = max(0, finding.column - 40)  # a flow-style line can be very long
        gutter, excerpt = f"  {finding.line} | ", finding.excerpt[start : start + page.width - 12]
        page.line((gutter, "dim"), excerpt)
        page.line(
            " " * (len(gutter) + len(visible(excerpt[: finding.column - 1 - start]))), ("^", word(finding.severity)[1])
        )
        for position, line in enumerate((finding.suggestion or "").splitlines()):
            page.line(("  write: " if not position else "         ", "dim"), (line, "cyan"))
        page.gap()
    counts = Counter(finding.severity for finding in linter.findings)
    found = ", ".join(
        plural(counts[severity], severity) for severity in ("error", "warning", "info") if counts[severity]
    )
    broken = f" {plural(len(linter.errors), 'file')} could not be read." if linter.errors else ""
    page.line(f"{found or 'No findings'} in {plural(linter.objects, 'object')}.{broken}")
    page.print()


def _message(finding: Finding) -> str:
    return f"{finding.object}: {finding.message}" + (f"\nWrite:\n{finding.suggestion}" if finding.suggestion else "")


def _annotation(finding: Finding) -> str:
    def data(text: str) -> str:
        return visible(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    level = {"info": "notice"}.get(finding.severity, finding.severity)
    file = data(finding.file).replace(":", "%3A").replace(",", "%2C")
    return (
        f"::{level}"
        f" file={file},line={finding.line},col={finding.column},title={finding.rule}::{data(_message(finding))}"
    )


def _sarif(linter: Linter) -> dict[str, Any]:
    def level(severity: str) -> str:
        return {"info": "note"}.get(severity, severity)

    rules = [
        {
            "id": r.id,
            "shortDescription": {"text": r.summary},
            "fullDescription": {"text": r.why},
            "defaultConfiguration": {"level": level(r.severity)},
        }
        for r in linter.rules
    ]
    results = [
        {
            "ruleId": finding.rule,
            "level": level(finding.severity),
            # SARIF reads [text](target) as a link.
            "message": {"text": _message(finding).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {
                            "uri": quote(finding.file.replace("\\", "/").removeprefix("./"), errors="replace")
                        },
                        "region": {"startLine": finding.line, "startColumn": finding.column},
                    }
                }
            ],
        }
        for finding in linter.findings
    ]
    notifications = [{"level": "error", "message": {"text": error}} for error in linter.errors]
    run = {
        "tool": {"driver": {"name": "schedwhy", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not linter.errors, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def show_findings(linter: Linter, output: str) -> None:
    for label, messages in (("warning", linter.warnings), ("error", linter.errors)):
        for message in messages:
            complain(label, message)
    if output == "sarif":
        show_json(_sarif(linter))
    elif output == "github":
        for finding in linter.findings:
            print(_annotation(finding))
    elif output == "text":
        _as_text(Page(), linter)
    else:
        show_data({"warnings": linter.warnings, "errors": linter.errors, "findings": linter.findings}, output)


def show_expression(verdict: Verdict, output: str) -> None:
    if output != "text":
        show_data(msgspec.to_builtins(verdict), output)
        return
    page = Page()
    page.headline(
        " ".join(verdict.problems) or f"{verdict.expression} can match: {verdict.example} does.",
        "red" if verdict.problems else "green",
    )
    page.table([[key, f"admits {admitted}"] for key, admitted in verdict.admits.items()])
    for rule in verdict.redundant:
        page.text(f"{rule} already follows from the rest.")
    if verdict.nodes is not None:
        page.gap()
        page.text(
            f"Matches {plural(len(verdict.nodes), 'node')}"
            + (f": {listing(verdict.nodes, 50)}" if verdict.nodes else ".")
        )
    page.print()
