"""The passing nodes in order, and what decided between the first two."""

from schedwhy.cluster.nodeset import members
from schedwhy.config.registry import default_weight
from schedwhy.diagnosis.trace import Trace
from schedwhy.words import plural


def ranked(trace: Trace) -> list[int]:
    best = set(members(trace.decision.best))
    return sorted(members(trace.decision.passed), key=lambda node: (node not in best, -(trace.total(node) or 0)))


def decider(trace: Trace, order: list[int]) -> str | None:
    decision, names = trace.decision, trace.nodes.names
    if decision.nominated:
        return "It is nominated to that node, so the scheduler tries no other."
    if len(order) < 2 or not decision.scores:
        return None
    if (tied := decision.best.bit_count()) > 1:
        return f"{plural(tied, 'node')} tie, and the scheduler picks one of them at random."
    first, second = (trace.scores[node] for node in order[:2])
    plugin = max(first, key=lambda name: first[name].weighted - second[name].weighted)
    lead = (trace.total(order[0]) or 0) - (trace.total(order[1]) or 0)
    return f"{plugin} decided: {first[plugin].weighted} against {second[plugin].weighted} for {names[order[1]]}, in a lead of {lead}."


def changed_weights(trace: Trace) -> list[str]:
    notes = []
    for scores in trace.decision.scores:
        usual = default_weight(scores.plugin, trace.cycle.snapshot.release)
        if usual and usual > 1 == scores.weight:
            notes.append(f"{scores.plugin} has weight 1 in this profile, not the default {usual}. A plugin that is listed without a weight gets 1.")
    return notes
