"""Cluster features for states that last only a moment, or that few clusters have."""

from conformance.control_plane import Object
from conformance.extender import PLACEHOLDER
from conformance.generate import DRIVER, GPU, ZONE, ZONES, Cluster, claim, devices, volume

BETA_ZONE, MIGRATED = "failure-domain.beta.kubernetes.io/zone", "storage.alpha.kubernetes.io/migrated-plugins"
CONFIG = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}


def _node_name(c: Cluster) -> str:
    return str(c.pick(c.nodes)["metadata"]["name"])


def nominated(c: Cluster) -> None:
    """The other pods fit nowhere and may not preempt, so the scheduler leaves their nominations alone."""
    for name, value in (("meek-low", 10), ("meek-high", 9000)):
        c.add("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy="Never")
    c.spec["containers"][0]["resources"] = {"requests": {"cpu": c.pick(["100m", "200m", "500m"])}}
    for i in range(c.between(1, 4)):
        pod = c.pod(f"waiting{i}", "default")
        pod["spec"].update(
            nodeSelector={"never": "true"}, priorityClassName=c.pick(["meek-low", "meek-high", "meek-high"])
        )
        pod["status"] = {"nominatedNodeName": _node_name(c)}
    if c.chance(0.3):
        c.subject["status"] = {"nominatedNodeName": _node_name(c)}


def resize(c: Cluster) -> None:
    c.spec["containers"][0]["resources"] = {"requests": {"cpu": c.pick(["500m", "1500m", "3"])}}
    for pod in c.some(c.running, 2, 8):
        actual, allocated = ({"cpu": c.pick(["100m", "1", "2500m"])} for _ in range(2))
        status = {
            "name": "main",
            "image": "x",
            "imageID": "x",
            "ready": True,
            "restartCount": 0,
            "allocatedResources": allocated,
        }
        pod["status"]["containerStatuses"] = [status | ({"resources": {"requests": actual}} if c.chance(0.85) else {})]
        if c.chance(0.6):
            pod["status"]["conditions"] = [
                {"type": "PodResizePending", "status": "True", "reason": c.pick(["Deferred", "Infeasible"])}
            ]


def inline_disks(c: Cluster) -> None:
    for node in c.nodes:
        name = node["metadata"]["name"]
        drivers = [
            {"name": d, "nodeID": name, "allocatable": {"count": c.pick([1, 2, 25])}}
            for d in ("ebs.csi.aws.com", "pd.csi.storage.gke.io")
        ]
        csi = c.add("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers})
        plugins = c.some(["kubernetes.io/aws-ebs", "kubernetes.io/gce-pd"], 0, 2)
        csi["metadata"]["annotations"] = {MIGRATED: ",".join(plugins)}
    for pod in [c.subject, *c.some(c.running, 3, 12)]:
        disk, read_only = c.pick("ab"), {"readOnly": c.chance(0.5)}
        sources: list[Object] = [
            {"awsElasticBlockStore": {"volumeID": f"vol-{disk}", **read_only}},
            {"gcePersistentDisk": {"pdName": disk, **read_only}},
            {"iscsi": {"targetPortal": "192.0.2.1", "iqn": f"iqn.2020-01.com.example:{disk}", "lun": 0, **read_only}},
            {"rbd": {"monitors": c.some(["m1", "m2", "m3"], 1, 2), "image": disk, **read_only}},
            {"csi": {"driver": "ebs.csi.aws.com"}},
        ]
        pod["spec"]["volumes"] = [{"name": f"v{i}", **source} for i, source in enumerate(c.some(sources, 1, 3))]


def migrated_volumes(c: Cluster) -> None:
    """A bound in-tree disk. Nodes that have migrated it read its zone from the CSI driver's label."""
    plugin, csi_zone, source = c.pick(
        [
            ("aws-ebs", "topology.ebs.csi.aws.com/zone", {"awsElasticBlockStore": {"volumeID": "vol-1"}}),
            ("gce-pd", "topology.gke.io/zone", {"gcePersistentDisk": {"pdName": "disk"}}),
            ("cinder", "topology.cinder.csi.openstack.org/zone", {"cinder": {"volumeID": "disk"}}),
        ]
    )
    for node in c.nodes:
        meta = node["metadata"]
        meta["labels"] |= {key: meta["labels"].get(ZONE, "z1") for key in (csi_zone, BETA_ZONE) if c.chance(0.6)}
        csi = c.add("storage.k8s.io/v1", "CSINode", meta["name"], spec={"drivers": []})
        csi["metadata"]["annotations"] = {MIGRATED: f"kubernetes.io/{plugin}"} if c.chance(0.7) else {}
    claim(c, c.subject, "data", "", bound=True)
    volume = c.objects[-1]
    volume["spec"] = {
        key: value for key, value in volume["spec"].items() if key not in ("csi", "nodeAffinity")
    } | source
    key, zones = c.pick([ZONE, BETA_ZONE]), c.some(ZONES, 1, 2)
    volume["metadata"]["labels"] = {key: "__".join(zones)} if c.chance(0.5) else {}
    if c.chance(0.6):
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": zones}]}
        volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}


def ephemeral(c: Cluster) -> None:
    storage_class = c.pick(["now", "late", "local"])
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage_class,
        "resources": {"requests": {"storage": "5Gi"}},
    }
    c.spec["volumes"] = c.some(c.spec["volumes"], 0, 1)
    if c.chance(0.9):
        claim(c, c.subject, "subject-scratch", storage_class, bound=storage_class == "now")
        c.spec["volumes"].pop()
        pvc = next(obj for obj in c.objects if obj["metadata"]["name"] == "subject-scratch")
        if c.chance(0.9):
            pvc["metadata"]["ownerReferences"] = [
                {"apiVersion": "v1", "kind": "Pod", "name": "subject", "uid": "0", "controller": True}
            ]
    c.spec["volumes"].append({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})


def attachments(c: Cluster) -> None:
    volume(c, "lingering", "now", "ReadWriteOnce")
    names = [obj["metadata"]["name"] for obj in c.objects if obj["kind"] == "PersistentVolume"]
    for i in range(c.between(2, 8)):
        spec = {"attacher": DRIVER, "nodeName": _node_name(c), "source": {"persistentVolumeName": c.pick(names)}}
        c.add("storage.k8s.io/v1", "VolumeAttachment", f"attachment{i}", spec=spec)


def extenders(c: Cluster) -> None:
    listed = []
    for _ in range(c.pick([1, 1, 2])):
        verbs = {f"{verb}Verb": verb for verb in c.some(["filter", "prioritize", "preempt"], 1, 3)}
        seed = "broken" if c.chance(0.12) else c.between(0, 999)
        options = {"weight": c.between(1, 3), "nodeCacheCapable": c.chance(0.5), "ignorable": c.chance(0.3)}
        listed.append({"urlPrefix": f"{PLACEHOLDER}/{seed}", **verbs, **options})
    if c.chance(0.3):
        listed[0]["managedResources"] = [{"name": GPU, "ignoredByScheduler": c.chance(0.7)}]
        if c.chance(0.6):
            c.spec["containers"].append({"name": "x", "image": "x", "resources": {"limits": {GPU: "1"}}})
    c.config = {**CONFIG, "extenders": listed}


def errors(c: Cluster) -> None:
    fault = c.pick(["preference", "selector", "preFilter"])
    if fault == "preference":
        wish = {
            "weight": 1,
            "preference": {"matchExpressions": [{"key": "gen", "operator": "Gt", "values": [c.pick(["8Gi", "1.5"])]}]},
        }
        c.spec["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}
    elif fault == "selector":
        devices(c)
        ask = {
            "deviceClassName": "gpu",
            "selectors": [{"cel": {"expression": 'device.attributes["gpu.example.com"].colour == "red"'}}],
        }
        c.objects[-1]["spec"]["devices"] = {"requests": [{"name": "r", "exactly": ask}]}
    else:
        needy = [
            "NodePorts",
            "NodeResourcesFit",
            "VolumeRestrictions",
            "VolumeBinding",
            "PodTopologySpread",
            "InterPodAffinity",
        ]
        disabled = [{"name": c.pick([*needy, "DynamicResources", "NodeAffinity", "VolumeZone"])}]
        c.config = {**CONFIG, "profiles": [{"plugins": {"preFilter": {"disabled": disabled}}}]}
