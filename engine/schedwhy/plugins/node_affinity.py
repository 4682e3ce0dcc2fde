import re
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

from msgspec import Struct

from schedwhy.api.affinity import PREFERRED, REQUIRED
from schedwhy.api.affinity import NodeAffinity as Rules
from schedwhy.api.pod import Pod
from schedwhy.api.selectors import NodeSelector, Requirement, equalities, integer
from schedwhy.api.untyped import plain
from schedwhy.api.well_known import describes_the_machine
from schedwhy.cluster.node_index import NodeIndex
from schedwhy.cluster.nodeset import NodeSet
from schedwhy.cluster.snapshot import Snapshot
from schedwhy.framework.evidence import Advice, Evidence, PodProblem, Stage
from schedwhy.framework.interface import Filter, FixedFilter, Plugin, Rejection, Scorer, Status, SumScorer, everywhere
from schedwhy.framework.remedy import Cost, Edit, Remedy
from schedwhy.plugins.remedies import add_node, label_node
from schedwhy.words import closest, listing

_REASON = "node(s) didn't match Pod's node affinity/selector"
_PATH = ("affinity", "nodeAffinity")
_ENFORCED = "the profile's addedAffinity"


class Miss(Struct, frozen=True):
    term: int
    expression: str
    key: str
    actual: str | None
    remark: str = ""

    def found(self) -> str:
        return f"{self.key} is {'absent' if self.actual is None else self.actual}" if self.key else ""


class SelectorMismatch(Evidence, frozen=True):
    stage = Stage.SELECTION

    source: str
    # The term that the node comes closest to comes first.
    misses: tuple[Miss, ...]

    @property
    def nearest(self) -> list[Miss]:
        return [miss for miss in self.misses if miss.term == self.misses[0].term]

    def topic(self) -> Hashable:
        return self.source, tuple((miss.expression, miss.remark) for miss in self.nearest)

    def distance(self) -> float:
        return min(1, 0.3 * len(self.nearest) + (0 if self.misses[0].remark else 0.3))

    def detail(self) -> str:
        several = len({miss.term for miss in self.misses}) > 1
        parts = (
            f"{f'term {m.term + 1} ' if several else ''}wants {m.expression}"
            + "".join(f", {p}" for p in (m.found(), m.remark) if p)
            for m in self.misses
        )
        return f"{self.source} " + "; ".join(parts)

    def _compared(self, peers: Sequence[Self]) -> tuple[str, str]:
        found = []
        for position, miss in enumerate(self.nearest):
            actual = (peer.misses[position].actual for peer in peers)
            values = listing(("absent" if value is None else value for value in actual), 2, "or")
            found.append(", ".join(filter(None, [miss.key and f"{miss.key} is {values}", miss.remark])))
        return ",".join(miss.expression for miss in self.nearest), "; ".join(found)

    def brief(self, peers: Sequence[Self]) -> str:
        wanted, found = self._compared(peers)
        return f"{self.source} wants {wanted}: {found}"

    def cause(self, peers: Sequence[Self], where: str) -> str:
        wanted, found = self._compared(peers)
        return f"{'' if self.source == _ENFORCED else 'its '}{self.source} {wanted} rules out {where} ({found})"

    def advice(self, node: str) -> Sequence[Advice]:
        text = "The scheduler's profile keeps all of its pods off these nodes; change its addedAffinity, or the pod's schedulerName"
        return [Advice(text)] if self.source == _ENFORCED else []


def _remark(rule: Requirement, actual: str | None) -> str:
    if not rule.parses:
        return "which the scheduler cannot parse"
    return (
        "which is not an integer"
        if rule.operator in ("Gt", "Lt") and actual is not None and integer(actual) is None
        else ""
    )


class _Rule(NamedTuple):
    position: int | None  # within matchExpressions
    requirement: Requirement
    met: NodeSet


class _Terms:
    """A node selector, compiled to tell each node which requirements it misses."""

    def __init__(self, selector: NodeSelector, nodes: NodeIndex, source: str) -> None:
        self.nodes, self.source = nodes, source
        self.terms = [
            [_Rule(i, r, nodes.meeting(r) if r.parses else 0) for i, r in enumerate(term.match_expressions)]
            + [_Rule(None, r, nodes.meeting_field(r)) for r in term.match_fields]
            for term in selector.node_selector_terms
        ]

    def failing(self, node: int) -> list[tuple[int, list[_Rule]]]:
        """Each term's unmet requirements, the nearest term first."""
        unmet = [(t, [rule for rule in rules if not rule.met >> node & 1]) for t, rules in enumerate(self.terms)]
        return sorted(unmet, key=lambda entry: len(entry[1]) or 99)

    def evidence(self, node: int) -> Evidence:
        misses = []
        for term, rules in self.failing(node) or [(0, [])]:
            for position, rule, _ in rules:
                actual = self.nodes.names[node] if position is None else self.nodes.labels[node].get(rule.key)
                misses.append(
                    Miss(term, str(rule), rule.key, actual, "" if position is None else _remark(rule, actual))
                )
            if not rules:
                misses.append(Miss(term, "an empty term", "", None, "which matches no node"))
        return SelectorMismatch(self.source, tuple(misses))


def _named_nodes(required: NodeSelector | None) -> set[str] | None:
    """The only names that can match, if every term lists names."""
    names: set[str] = set()
    for term in required.node_selector_terms if required else ():
        lists = [set(r.values) for r in term.match_fields if r.key == "metadata.name" and r.operator == "In"]
        if not lists:
            return None
        names |= set.intersection(*lists)
    return names if required and required.node_selector_terms else None


class NodeAffinity(Plugin):
    reads_template_only = True

    @property
    def added(self) -> Rules:
        rules: Rules = self.args.added_affinity
        return rules

    def pre_filter(self, pod: Pod, snapshot: Snapshot) -> Filter | Rejection | None:
        nodes, required, enforced = snapshot.nodes, pod.spec.affinity.node_affinity.required, self.added.required
        if pod.spec.node_selector is None and required is None and enforced is None:
            return None
        names = _named_nodes(required)
        if required and names == set():
            problem = PodProblem("its node affinity asks for two different node names at once")
            return everywhere(snapshot, Status.HOPELESS, "pod affinity terms conflict", problem, [_soften(required)])
        rejections = []
        if enforced:
            reason, terms = "node(s) didn't match scheduler-enforced node affinity", _Terms(enforced, nodes, _ENFORCED)
            rejections.append(Rejection(nodes.all & ~nodes.matching(enforced), Status.HOPELESS, reason, terms.evidence))
        for rule in equalities(pod.spec.node_selector or {}):
            evidence, remedies = partial(_selector_evidence, nodes, rule), partial(_selector_remedies, snapshot, rule)
            rejections.append(Rejection(nodes.all & ~nodes.meeting(rule), Status.HOPELESS, _REASON, evidence, remedies))
        if required:
            terms = _Terms(required, nodes, "node affinity")
            remedies = partial(_affinity_remedies, snapshot, required, terms)
            rejections.append(
                Rejection(nodes.all & ~nodes.matching(required), Status.HOPELESS, _REASON, terms.evidence, remedies)
            )
        return FixedFilter(rejections, None if names is None else nodes.named(names))

    def pre_score(self, pod: Pod, snapshot: Snapshot) -> Scorer | Rejection | None:
        wishes = pod.spec.affinity.node_affinity.preferred
        for w, wish in enumerate(wishes):
            for e, rule in enumerate(wish.preference.match_expressions):
                if not rule.parses:
                    reason = (
                        f'[{w}].matchExpressions[{e}].values[0]: Invalid value: "{"".join(rule.values[:1])}": '
                        "for 'Gt', 'Lt' operators, the value must be an integer"
                    )
                    problem = PodProblem(f"its preferred node affinity {rule} cannot be parsed, so scoring fails")
                    drop = Edit("remove", (*_PATH, PREFERRED, w))
                    remedy = Remedy(
                        kind="soften", summary=f"Drop the preference {rule}", cost=Cost.SLIGHT, edits=(drop,)
                    )
                    return everywhere(snapshot, Status.ERROR, reason, problem, [remedy])
        parts = [(snapshot.nodes.matching_term(wish.preference), wish.weight) for wish in wishes + self.added.preferred]
        return SumScorer(snapshot.nodes.all, parts) if parts else None

    def notes(self, pod: Pod, snapshot: Snapshot) -> Iterator[str]:
        required = pod.spec.affinity.node_affinity.required
        alone = [
            t.match_expressions[0]
            for t in (required.node_selector_terms if required else ())
            if len(t.match_expressions) == 1
        ]
        for low in (rule for rule in alone if rule.operator == "Gt" and rule.bound is not None):
            for high in (rule for rule in alone if rule.operator == "Lt" and rule.key == low.key):
                if (low.bound or 0) < (high.bound or 0):
                    yield f"{low} and {high} are separate terms, which are ORed, so every number matches. Put both in one term."


def _selector_evidence(nodes: NodeIndex, rule: Requirement, node: int) -> Evidence:
    return SelectorMismatch("nodeSelector", (Miss(0, str(rule), rule.key, nodes.labels[node].get(rule.key)),))


def _is_typo(snapshot: Snapshot, rule: Requirement, actual: str) -> bool:
    return not snapshot.nodes.meeting(rule) and bool(closest(actual, rule.values, cutoff=0.75))


def _witness(rule: Requirement, actual: str | None) -> str | None:
    """A label value that meets the requirement. For Gt and Lt, only the node's own number will do."""
    digits = re.match(r"\d+", actual or "")
    options = [digits[0]] if digits and rule.operator in ("Gt", "Lt") else [*rule.values, "true"]
    return next((value for value in options if rule.operator != "NotIn" and rule.parses and rule.admits(value)), None)


def _node_remedies(snapshot: Snapshot, rules: Sequence[Requirement], node: int) -> Iterator[Remedy]:
    """Make the node match, or add one that does."""
    labels = snapshot.nodes.labels[node]
    wanted = {rule.key: value for rule in rules if (value := _witness(rule, labels.get(rule.key))) is not None}
    if len(wanted) < len(rules) or "kubernetes.io/hostname" in wanted:
        return
    if not any(map(describes_the_machine, wanted)):
        reformat = all(rule.operator in ("Gt", "Lt") for rule in rules)
        cost = Cost.SLIGHT + 5 if reformat else Cost.HEAVY + 5 if wanted.keys() & labels.keys() else Cost.NOTABLE + 8
        yield label_node(
            snapshot, node, wanted, cost, "only if that is true of the node; other pods read its labels too"
        )
    if not snapshot.nodes.meeting_all(rules):
        yield add_node(snapshot, node, wanted)


def _selector_remedies(snapshot: Snapshot, rule: Requirement, node: int) -> Iterator[Remedy]:
    labels, path = snapshot.nodes.labels[node], ("nodeSelector", rule.key)
    actual = labels.get(rule.key)
    if actual is not None and _is_typo(snapshot, rule, actual):
        summary = f"Correct the nodeSelector {rule} to {rule.key}={actual}"
        yield Remedy(kind="correct-selector", summary=summary, cost=Cost.SLIGHT, edits=(Edit("set", path, actual),))
    for key in () if snapshot.nodes.having(rule.key) else closest(rule.key, labels, cutoff=0.8):
        edits = Edit("remove", path), Edit("set", ("nodeSelector", key), rule.values[0])
        yield Remedy(
            kind="correct-selector",
            summary=f"Correct the nodeSelector key {rule.key} to {key}",
            cost=Cost.SLIGHT,
            edits=edits,
        )
    yield from _node_remedies(snapshot, [rule], node)
    caveat = f"the pod may then run on nodes without {rule}"
    yield Remedy(
        kind="soften",
        summary=f"Drop the nodeSelector {rule}",
        cost=Cost.HEAVY,
        caveat=caveat,
        edits=(Edit("remove", path),),
    )


def _affinity_remedies(snapshot: Snapshot, required: NodeSelector, terms: _Terms, node: int) -> Iterator[Remedy]:
    for term, rules in terms.failing(node)[:1]:
        if not rules or any(rule.position is None for rule in rules):
            break
        position, rule, _ = rules[0]
        actual = snapshot.nodes.labels[node].get(rule.key)
        if len(rules) == 1 and position is not None and rule.operator == "In" and actual is not None:
            typo = _is_typo(snapshot, rule, actual)
            yield Remedy(
                kind="correct-selector",
                summary=f"Let the node affinity {rule} also accept {actual}",
                cost=Cost.SLIGHT if typo else Cost.NOTABLE + 2,
                caveat="" if typo else f"the pod may then run on any node with {rule.key}={actual}",
                edits=(
                    Edit(
                        "append",
                        (*_PATH, REQUIRED, "nodeSelectorTerms", term, "matchExpressions", position, "values"),
                        actual,
                    ),
                ),
            )
        yield from _node_remedies(snapshot, [rule.requirement for rule in rules], node)
    yield _soften(required)


def _soften(required: NodeSelector) -> Remedy:
    valid = [t for t in required.node_selector_terms if plain(t) and all(rule.parses for rule in t.match_expressions)]
    wishes = (Edit("append", (*_PATH, PREFERRED), {"weight": 100, "preference": plain(term)}) for term in valid)
    return Remedy(
        kind="soften",
        summary="Make the required node affinity a preference",
        cost=Cost.HEAVY + 2,
        caveat="the pod may then run on nodes that do not match it",
        edits=(Edit("remove", (*_PATH, REQUIRED)), *wishes),
    )
