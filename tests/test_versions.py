"""1.30 to 1.34 are covered by recorded cases. The values here for 1.35 and 1.36 come from the scheduler's source."""

import pytest

from tests.builders import apart, node, pod, real_node

TAINTED = [node("a", taints=[{"key": "sla", "value": "900", "effect": "NoSchedule"}])]


@pytest.mark.parametrize(
    ("version", "named", "warns"),
    [
        ("v1.31.4-eks-2d5f260", True, False),
        ("v1.34.1+k3s1", True, False),
        ("1.34", False, False),
        ("1.27", True, True),
        ("1.40", False, True),
    ],
)
def test_vendor_forms_and_the_nearest_version(version, named, warns, cli):
    result = cli.explain([*TAINTED, pod("p")], "--kubernetes-version", version)
    assert ("{sla: 900}" in result.pod["message"], "nearest version" in result.err) == (named, warns)


def test_the_version_comes_from_the_kubelets(cli):
    verdicts = [cli.explain([real_node("a", "1", v), pod("p", "2")]).verdicts["a"] for v in ("v1.33.4", "v1.34.3")]
    assert verdicts == ["failed", "hopeless"]


@pytest.mark.parametrize(
    ("operator", "value", "on", "status"),
    [("Gt", "800", "true", 0), ("Gt", "900", "true", 1), ("Lt", "901", "true", 0), ("Gt", "800", "false", 1)],
)
def test_comparing_tolerations_follow_their_gate(operator, value, on, status, cli):
    subject = pod("p", tolerations=[{"key": "sla", "operator": operator, "value": value}])
    flags = "--kubernetes-version", "1.35", "--feature-gates", f"TaintTolerationComparisonOperators={on}"
    assert cli.explain([*TAINTED, subject], *flags).status == status


def test_a_comparing_toleration_without_the_gate_is_unknown(cli):
    assert cli.explain([*TAINTED, pod("p", tolerations=[{"key": "sla", "operator": "Gt", "value": "1"}])]).status == 3


def test_a_gate_that_is_not_modelled_is_named(cli):
    result = cli.explain([node("a"), pod("p")], "--feature-gates", "PodLevelResource=true")
    assert "Did you mean PodLevelResources?" in result.err


@pytest.mark.parametrize(("version", "score"), [("1.35", 75), ("1.36", 62)])
def test_balance_scores_the_change_from_1_36(version, score, cli):
    report = cli.explain([node("a"), node("b"), pod("p", "2")], "--kubernetes-version", version).pod
    assert report["nodes"][0]["scores"]["NodeResourcesBalancedAllocation"]["raw"] == score


@pytest.mark.parametrize(("version", "late"), [("1.31", False), ("1.32", True), ("1.35", True), ("1.36", False)])
def test_a_fix_says_when_the_scheduler_retries_late(version, late, cli):
    cluster = [node("a"), pod("x", on="a", affinity=apart("web")), pod("p", labels={"app": "web"})]
    fixes = cli.explain(cluster, "--kubernetes-version", version).pod["fixes"]
    assert ["five minutes" in fix["cost"] for fix in fixes if fix["summary"].startswith("Move")] == [late]
