"""The fixes to show: about three that differ in kind, the least invasive first."""

from collections.abc import Sequence

from msgspec import Struct

from schedwhy.cluster.nodeset import first
from schedwhy.diagnosis.diagnosis import Diagnosis
from schedwhy.fixes.changes import Change
from schedwhy.fixes.rollouts import deliver
from schedwhy.fixes.search import ROLLOUT, Search, Solution
from schedwhy.framework.cycle import Outcome
from schedwhy.framework.remedy import Cost, Remedy
from schedwhy.plugins.remedies import MOVE

# A fix that leaves other replicas pending ranks below one of about the same cost that does not.
_PARTIAL = Cost.MILD
# Once there is a fix, one that costs this much more is noise.
_TOO_MUCH_MORE = Cost.DRASTIC


class Fix(Struct, frozen=True, kw_only=True):
    summary: str
    outcome: Outcome
    node: str | None = None
    evicts: list[str] = []
    cost: str = ""
    rollout: str | None = None
    commands: list[str] = []
    changes: list[Change] = []


def summary_of(remedies: Sequence[Remedy]) -> str:
    return ", and ".join([remedies[0].summary, *(r.summary[0].lower() + r.summary[1:] for r in remedies[1:])])


def cost_of(remedies: Sequence[Remedy]) -> str:
    return "; ".join(dict.fromkeys(remedy.caveat for remedy in remedies if remedy.caveat))


def _landing(diagnosis: Diagnosis, solution: Solution) -> tuple[str, list[str]]:
    choice = solution.decision.choice
    node = choice.node if choice else first(solution.decision.best)
    name = solution.applied.snapshot.nodes.names[node] if node < len(diagnosis.snapshot.nodes) else "the new node"
    return name, [victim.key for victim in choice.victims] if choice else []


def propose(diagnosis: Diagnosis, most: int = 3) -> list[Fix]:
    if diagnosis.outcome in (Outcome.SCHEDULABLE, Outcome.PREEMPTS, Outcome.UNKNOWN):
        return []
    search = Search(diagnosis)
    found: list[tuple[float, Fix]] = []
    for solution in search.solutions():
        if found and solution.cost >= min(Cost.LAST_RESORT, min(cost for cost, _ in found) + _TOO_MUCH_MORE):
            break
        search.known += [solution.kinds, frozenset([MOVE])] if ROLLOUT in solution.kinds else [solution.kinds]
        if delivery := deliver(diagnosis.scheduler, diagnosis.snapshot, diagnosis.pod, solution):
            node, evicts = _landing(diagnosis, solution)
            fix = Fix(
                summary=summary_of(solution.remedies),
                outcome=solution.decision.outcome,
                node=node,
                evicts=evicts,
                cost=cost_of(solution.remedies),
                rollout=delivery.rollout,
                commands=delivery.commands,
                changes=solution.applied.changes,
            )
            found.append((solution.cost + (0 if delivery.complete else _PARTIAL), fix))
            if len(found) == most:
                break
    return [fix for _, fix in sorted(found, key=lambda entry: entry[0])]
