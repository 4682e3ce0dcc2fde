from typing import Annotated

import typer

from schedwhy_cli import options as o
from schedwhy_cli.commands.capacity import Format


def profile(
    name: Annotated[str | None, typer.Argument(help="A schedulerName. Default: all profiles.")] = None,
    scheduler_config: o.SchedulerConfig = None,
    kubernetes_version: o.KubernetesVersion = None,
    feature_gates: o.FeatureGates = "",
    output: Annotated[Format, typer.Option("--output", "-o")] = Format.TEXT,
) -> None:
    """Print a scheduler configuration's effective plugins, their order and their weights."""
    from schedwhy.errors import InputError
    from schedwhy.scheduler import load_profiles
    from schedwhy.versions import DEFAULT_VERSION, release
    from schedwhy_cli.render.profile import show_profiles
    from schedwhy_cli.source import settings

    chosen = settings(False, scheduler_config, kubernetes_version, feature_gates)
    version = release(kubernetes_version or DEFAULT_VERSION, chosen.feature_gates)
    profiles = load_profiles(chosen, version)
    if name and name not in profiles:
        raise InputError(f"there is no profile {name}; there is {', '.join(profiles)}")
    show_profiles([profiles[name]] if name else list(profiles.values()), version, output)
