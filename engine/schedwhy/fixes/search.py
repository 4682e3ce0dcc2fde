"""Best-first search over sets of remedies.

Each set starts from one node, and grows by a remedy for that node's next problem until the node
passes. It is then run through the whole cycle, and cut down to what it cannot do without.
"""

import heapq
from collections.abc import Hashable, Iterator
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from schedwhy.api.node import Node
from schedwhy.api.pod import Pod
from schedwhy.api.storage import CSINode
from schedwhy.api.well_known import UNINITIALIZED
from schedwhy.cluster.nodeset import members
from schedwhy.cluster.owners import is_old_version
from schedwhy.diagnosis.diagnosis import Diagnosis
from schedwhy.diagnosis.groups import subject
from schedwhy.fixes.changes import Applied, apply, created
from schedwhy.fixes.patches import DoesNotApply
from schedwhy.framework.cycle import Decision, Outcome
from schedwhy.framework.interface import Rejection, Status
from schedwhy.framework.remedy import Cost, Remedy
from schedwhy.plugins.default_preemption import PRIORITY, higher_priorities
from schedwhy.plugins.remedies import ADD_NODE, MOVE, add_node, manifest, move_pods

MAX_NODES, MAX_REMEDIES, MAX_TRIALS = 8, 6, 300
ROLLOUT = "rollout"
# A guess at what each remaining problem costs. It keeps the search going down rather than sideways.
_PER_PROBLEM = Cost.NOTABLE + 5


class Solution(NamedTuple):
    remedies: tuple[Remedy, ...]
    applied: Applied
    decision: Decision

    @property
    def cost(self) -> float:
        return sum(remedy.cost for remedy in self.remedies) + (5 if self.decision.choice else 0)

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(remedy.kind for remedy in self.remedies)


class _State(NamedTuple):
    remedies: tuple[Remedy, ...]
    start: int  # the node of the real cluster; the state aims at its copy once it has added one


class Search:
    def __init__(self, diagnosis: Diagnosis) -> None:
        self.diagnosis, self.scheduler = diagnosis, diagnosis.scheduler
        self.pod, self.snapshot = diagnosis.pod, diagnosis.snapshot
        # Sets that contain one of these sets of kinds are not worth finding again.
        self.known: list[frozenset[str]] = []
        self._queue: list[tuple[float, int, _State]] = []
        self._serial, self._seen = count(), set[Hashable]()

    def solutions(self) -> Iterator[Solution]:
        """Roughly the cheapest first. The caller adds to `known` those that it keeps."""
        closed = self.diagnosis.off_limits
        nearest = (
            next((n for n in group.nodes if not closed >> n & 1), group.nodes[0])
            for group in self.diagnosis.groups[:MAX_NODES]
        )
        for node in list(nearest) or members(self.snapshot.nodes.all)[:1]:
            state = _State((), node)
            self._expand(state, Applied(self.snapshot, self.pod, []), self.diagnosis.decision, node)
        for _ in range(MAX_TRIALS):
            while self._queue and self._is_known(self._queue[0][2].remedies):
                heapq.heappop(self._queue)
            if not self._queue:
                return
            if solution := self._try(heapq.heappop(self._queue)[2]):
                yield solution

    def _is_known(self, remedies: tuple[Remedy, ...]) -> bool:
        kinds = {remedy.kind for remedy in remedies}
        return any(known <= kinds for known in self.known)

    def _try(self, state: _State) -> Solution | None:
        try:
            applied = apply(self.snapshot, self.pod, state.remedies)
        except DoesNotApply:
            return None
        added = any(remedy.kind == ADD_NODE for remedy in state.remedies)
        node = len(self.snapshot.nodes) if added else state.start
        decision = self.scheduler.cycle(applied.pod, applied.snapshot).decide(1 << node, score=False)
        solution = self._prove(state.remedies) if decision.placed else None
        if solution is None:
            self._expand(state, applied, decision, node)
            return None
        solution = self._spelt_out(self._minimal(solution))
        return None if self._is_known(solution.remedies) else solution

    def _expand(self, state: _State, applied: Applied, decision: Decision, node: int) -> None:
        findings = [decision.stopper] if decision.stopper else decision.findings
        problems = [
            f.rejection for f in findings if f.rejection.nodes >> node & 1 and f.rejection.status is not Status.UNKNOWN
        ]
        if not problems or len(state.remedies) >= MAX_REMEDIES:
            return
        remaining = len({subject(problem.evidence(node)) for problem in problems}) - 1
        first = min(problems, key=lambda problem: problem.evidence(node).stage)
        for remedy in first.remedies(node):
            self._push(state, remedy, remaining)
        if not decision.stopper:
            self._push_general(state, applied, problems, node)

    def _push_general(self, state: _State, applied: Applied, problems: list[Rejection], node: int) -> None:
        """Remedies that answer all of a node's resolvable problems at once."""
        hopeless = len({subject(p.evidence(node)) for p in problems if p.status is Status.HOPELESS})
        # Where the cloud controller is down, a new node would be just as stuck.
        if not state.remedies and all(
            taint.key != UNINITIALIZED for taint in self.snapshot.nodes.objects[node].spec.taints
        ):
            self._push(state, add_node(self.snapshot, node), max(0, hopeless - 1))
        if hopeless or node != state.start:
            return
        raised = any(remedy.kind == PRIORITY for remedy in state.remedies)
        for remedy in () if raised else higher_priorities(applied.pod, applied.snapshot, node):
            self._push(state, remedy, 0)
        for other in applied.snapshot.pods_on[node] if self.pod.metadata.controller and not state.remedies else ():
            if is_old_version(self.snapshot, self.pod, other.pod) and not other.pod.terminating:
                summary = "Let the rollout stop an old pod first (maxUnavailable: 1)"
                caveat = "one replica fewer serves during the rollout"
                self._push(
                    state,
                    Remedy(kind=ROLLOUT, summary=summary, cost=Cost.SLIGHT, caveat=caveat, delete=(other.pod,)),
                    0,
                )
                break

    def _push(self, state: _State, remedy: Remedy, remaining: int) -> None:
        remedies = state.remedies
        added = next((earlier for earlier in remedies if earlier.kind == ADD_NODE), None)
        if self.diagnosis.off_limits >> state.start & 1 and not added and remedy.kind != ADD_NODE:
            return
        if added and remedy.kind == ADD_NODE:
            remedies, remedy = tuple(r for r in remedies if r is not added), self._same_node(state.start, remedy)
        elif added and (remedy.target or any(obj in added.implies for obj in remedy.delete)):
            return  # a node is added as it should be, not added and then changed
        elif remedy.kind == ADD_NODE and self.pod.is_daemon:
            return
        remedies = (*remedies, remedy)
        key = state.start, tuple(sorted((r.summary, repr(r.edits)) for r in remedies))
        if key not in self._seen:
            self._seen.add(key)
            estimate = sum(r.cost for r in remedies) + remaining * _PER_PROBLEM
            heapq.heappush(self._queue, (estimate, next(self._serial), _State(remedies, state.start)))

    def _same_node(self, start: int, remedy: Remedy) -> Remedy:
        """A copy of an added node, restated as one copy of the real node."""
        model, plain, wanted = (
            self.snapshot.nodes.objects[start],
            created(add_node(self.snapshot, start))[0],
            created(remedy)[0],
        )
        assert isinstance(wanted, Node)
        labels = {
            k: v for k, v in wanted.metadata.labels.items() if v not in (plain.metadata.labels.get(k), wanted.name)
        }
        size = {name: amount for name, amount in wanted.allocatable.items() if model.allocatable.get(name) != amount}
        return add_node(self.snapshot, start, labels, size)

    def _prove(self, remedies: tuple[Remedy, ...]) -> Solution | None:
        try:
            applied = apply(self.snapshot, self.pod, remedies)
        except DoesNotApply:
            return None
        decision = self.scheduler.cycle(applied.pod, applied.snapshot).decide(sample=True)
        proven = decision.placed and self.scheduler.serves(applied.pod)
        return Solution(remedies, applied, decision) if proven else None

    def _smaller(self, remedies: tuple[Remedy, ...]) -> Iterator[tuple[Remedy, ...]]:
        """Each set with one remedy fewer, or one moved pod fewer; the costliest remedy goes first."""
        for remedy in sorted(remedies, key=lambda remedy: -remedy.cost):
            rest = tuple(other for other in remedies if other is not remedy)
            if rest:
                yield rest
            for spared in remedy.delete if remedy.kind == MOVE and len(remedy.delete) > 1 else ():
                yield rest + self._moves([obj for obj in remedy.delete if obj is not spared])

    def _moves(self, pods: list[object]) -> tuple[Remedy, ...]:
        infos = (self.snapshot.find(pod) for pod in pods if isinstance(pod, Pod))
        return tuple(move_pods(self.snapshot, self.pod, filter(None, infos)))

    def _spelt_out(self, solution: Solution) -> Solution:
        """A new node's CSINode is listed among the changes only if the pod needs it."""
        for remedy in solution.remedies:
            if drivers := [obj for obj in remedy.implies if isinstance(obj, CSINode)]:
                bare = replace(remedy, implies=tuple(obj for obj in remedy.implies if obj not in drivers))
                listed = replace(bare, create=(*bare.create, *map(manifest, drivers)))
                without, stated = (
                    tuple(new if r is remedy else r for r in solution.remedies) for new in (bare, listed)
                )
                return solution if self._prove(without) else self._prove(stated) or solution
        return solution

    def _minimal(self, solution: Solution) -> Solution:
        moves = [remedy for remedy in solution.remedies if remedy.kind == MOVE]
        if len(moves) > 1 and (one := self._moves([obj for remedy in moves for obj in remedy.delete])):
            solution = solution._replace(remedies=(*(r for r in solution.remedies if r.kind != MOVE), *one))
        for remedies in self._smaller(solution.remedies):
            smaller = self._prove(remedies)
            if smaller and smaller.decision.outcome in (solution.decision.outcome, Outcome.SCHEDULABLE):
                return self._minimal(smaller)
        return solution
