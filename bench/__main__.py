"""Print the performance table: python -m bench [large] [small] [shapes] [peer]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import yaml

from bench import workloads
from bench.make_cluster import Object, objects, write

PODS = {"fits": 0, "too-big": 1, "preempts": 1}  # with the exit status that each must give
JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
YAML_LOAD = "import sys, yaml; [list(yaml.load_all(open(p), yaml.CSafeLoader)) for p in sys.argv[1:]]"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder, self.repeats, self.missed = folder, repeats, 0

    def _once(self, argv: list[str], status: int) -> Cost:
        with (self.folder / "output").open("wb") as sink:
            started = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, *argv], stdout=sink, stderr=sink, env=os.environ | {"KUBECONFIG": os.devnull}
            )
            _, result, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(result)
        if process.returncode != status:
            sys.exit(f"{argv[:6]} exited {process.returncode}:\n{self.output()[-2000:]}")
        return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)

    def output(self) -> str:
        return (self.folder / "output").read_text()

    def python(self, *argv: object, status: int = 0, times: int = 1) -> Cost:
        """The fastest of several runs."""
        return min(self._once(list(map(str, argv)), status) for _ in range(self.repeats * times))

    def schedwhy(self, *argv: object, status: int = 0, times: int = 1) -> Cost:
        return self.python("-m", "schedwhy_cli", *argv, status=status, times=times)

    def explain(self, pod: str, dump: Path, *flags: str, times: int = 1) -> Cost:
        cost = self.schedwhy("explain", pod, "-d", dump, *flags, status=PODS[pod], times=times)
        if pod == "too-big" and "Fixes" not in self.output():
            sys.exit(f"too-big got no fixes:\n{self.output()}")
        return cost

    def dump(self, name: str, items: Iterable[Object]) -> Path:
        path = self.folder / f"{name}.json"
        if not path.exists():
            write(items, path)
        return path

    def row(
        self, work: str, ours: Cost, base: Cost, time_target: float | None, memory_target: float | None = None
    ) -> None:
        cells = []
        for ratio, target in (
            (ours.seconds / base.seconds, time_target),
            (ours.megabytes / base.megabytes, memory_target),
        ):
            missed = target is not None and ratio > target
            self.missed += missed
            cells.append(f"{ratio:.2f} ({'MISSES ' if missed else ''}{target:g})" if target else "")
        print(
            f"| {work} | {cells[0]} | {cells[1]} | {ours.seconds:.2f} s, {ours.megabytes:.0f} MB | {base.seconds:.2f}"
            f" s, {base.megabytes:.0f} MB |",
            flush=True,
        )

    def large(self) -> None:
        costs = {}
        for nodes in (500, 1500, 5000):
            dump = self.dump(str(nodes), objects(nodes))
            base = self.python("-c", JSON_LOAD, dump) if nodes > 500 else None
            for pod in PODS:
                costs[pod, nodes] = self.explain(pod, dump)
                if base:
                    self.row(f"`{pod}`, {nodes:,} nodes, to `json.load`", costs[pod, nodes], base, 0.5, 0.4)
        for pod in PODS:
            self.row(f"`{pod}`, 5,000 nodes to 500", costs[pod, 5000], costs[pod, 500], 12, 12)
        one, manifest = costs["fits", 5000], self.dump("manifest", [workloads.deployment(0, 1000)])
        self.row("`dry-run` of 1,000 replicas, to `fits`", self.schedwhy("dry-run", "-f", manifest, "-d", dump), one, 2)
        pending = self.dump("pending", workloads.pending_pods())
        self.row(
            "`explain -A` of 1,000 pods, to `fits`",
            self.schedwhy("explain", "-A", "-d", dump, "-d", pending, status=1),
            one,
            3,
        )
        self._once(["-m", "schedwhy_cli", "snapshot", str(snapshot := self.folder / "snapshot.gz"), "-d", str(dump)], 0)
        for pod in PODS:
            self.row(f"`{pod}` from a snapshot, to the dump", self.explain(pod, snapshot), costs[pod, 5000], 0.5)

    def small(self) -> None:
        base, five = self.python("-c", "import typer, rich.console", times=7), self.dump("5", objects(5))
        for pod in ("too-big", "preempts"):
            self.row(f"`{pod}`, five nodes, to importing typer and rich", self.explain(pod, five, times=7), base, 2.5)
        dump = self.folder / "100.yaml"
        # An item at a time: a child's peak memory starts from its parent's.
        with dump.open("w") as sink:
            sink.write("apiVersion: v1\nkind: List\nitems:\n")
            sink.writelines(_as_yaml([item]) for item in objects(100))
        self.row(
            "`fits`, 100 nodes of YAML, to `CSafeLoader`",
            self.explain("fits", dump),
            self.python("-c", YAML_LOAD, dump),
            0.15,
        )
        (folder := self.folder / "manifests").mkdir(exist_ok=True)
        for number in range(2000):
            (folder / f"{number}.yaml").write_text(_as_yaml(workloads.deployment(number, 4)))
        self.row(
            "`lint` of 2,000 manifests, to `CSafeLoader`",
            self.schedwhy("lint", folder),
            self.python("-c", YAML_LOAD, *folder.iterdir()),
            2,
        )

    def shapes(self) -> None:
        for name, shape in workloads.SHAPES.items():
            small, large = (self.dump(f"shape-{nodes}", shape(nodes)) for nodes in (500, 5000))
            for pod in PODS:
                ours, base = (self.explain(pod, dump, "--assume-complete") for dump in (large, small))
                self.row(f"`{pod}`, {name}, 5,000 nodes to 500", ours, base, 12, 12)
            small.unlink()
            large.unlink()

    def peer(self) -> None:
        from bench.peer import decisions

        dump = self.dump("500", objects(500))
        for pod, seconds, disagreement in decisions(500, self.folder):
            ours = self.explain(pod, dump).seconds
            self.missed += bool(disagreement)
            print(
                f"| `{pod}`, 500 nodes, to the real control plane ({disagreement or 'same decision'}) |"
                f" {ours / seconds:.3f} | | {ours:.2f} s | {seconds:.0f} s |",
                flush=True,
            )


class _NoAliases(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_NoAliases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["large", "small"], help="large, small, shapes, peer (needs K8S_BIN)"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the generated dumps")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.keep or Path(scratch), options.repeats)
        print("| Work | Time ratio (target) | Memory ratio (target) | schedwhy | Baseline |\n|---|---|---|---|---|")
        for part in options.parts:
            {"large": bench.large, "small": bench.small, "shapes": bench.shapes, "peer": bench.peer}[part]()
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
