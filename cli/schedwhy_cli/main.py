"""The entry point."""

import gc
import os
import sys
from typing import Annotated

import typer

from schedwhy import InputError, __version__
from schedwhy_cli.commands import capacity, completion, demo, dry_run, explain, lint, profile, rules, snapshot

app = typer.Typer(
    name="schedwhy",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(explain.explain)
app.command()(dry_run.dry_run)
app.command()(capacity.capacity)
app.command()(lint.lint)
app.command()(rules.rules)
app.command()(snapshot.snapshot)
app.command()(profile.profile)
app.command()(demo.demo)
app.command()(completion.completion)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"schedwhy {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Explain Kubernetes scheduling. schedwhy only reads: it never changes a cluster.

    Exit status: 0 all fits, 1 something does not, 2 bad usage or input, 3 the input cannot settle it.
    """


def main(arguments: list[str]) -> int:
    from schedwhy_cli.render.page import complain

    try:
        app(arguments, prog_name="schedwhy")
    except InputError as error:
        complain("error", str(error))
        return 2
    except MemoryError:
        complain("error", "out of memory; the input is too large for this machine")
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def run() -> None:
    # A dump is millions of objects without cycles. Collecting and then freeing them would take seconds.
    gc.disable()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    completion.serve_shell()
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    sys.stderr.flush()
    os._exit(status)
