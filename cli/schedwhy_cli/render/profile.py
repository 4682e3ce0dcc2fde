"""The answer to `profile`."""

from typing import Any

import msgspec

from schedwhy.config.registry import NotInstalled
from schedwhy.framework.profile import Profile
from schedwhy.versions import Release
from schedwhy_cli.render.data import show_data
from schedwhy_cli.render.page import Cell, Page, complain


def _as_data(profile: Profile) -> dict[str, Any]:
    plugins = {plugin.name: plugin for point in profile.points.values() for plugin in point}
    return {
        "schedulerName": profile.name,
        "percentageOfNodesToScore": profile.percentage_of_nodes_to_score,
        "plugins": {point: [plugin.name for plugin in enabled] for point, enabled in profile.points.items() if enabled},
        "weights": {plugin.name: profile.weights[plugin.name] for plugin in profile.points["score"]},
        "args": {name: args for name, plugin in plugins.items() if (args := msgspec.to_builtins(plugin.args))},
        "notInstalled": [name for name, plugin in plugins.items() if isinstance(plugin, NotInstalled)],
        "extenders": [extender.url_prefix for extender in profile.extenders],
    }


def show_profiles(profiles: list[Profile], version: Release, output: str) -> None:
    for warning in version.warnings:
        complain("warning", warning)
    entries = [_as_data(profile) for profile in profiles]
    if output != "text":
        show_data({"warnings": version.warnings, "profiles": entries}, output)
        return
    page = Page()
    for entry in entries:
        page.line((entry["schedulerName"], "bold"), f" on Kubernetes {version}")
        weighted = [f"{name}={weight}" for name, weight in entry["weights"].items()]
        rows: list[list[Cell]] = [
            [point, ", ".join(weighted if point == "score" else names)] for point, names in entry["plugins"].items()
        ]
        rows += [["args", f"{name} {msgspec.json.encode(args).decode()}"] for name, args in entry["args"].items()]
        rows += [
            [label, ", ".join(entry[key])]
            for label, key in (("extenders", "extenders"), ("not installed", "notInstalled"))
            if entry[key]
        ]
        page.table(rows)
        page.gap()
    page.print()
