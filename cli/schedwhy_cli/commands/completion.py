import os
from enum import StrEnum

_VARIABLE = "_SCHEDWHY_COMPLETE"


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def serve_shell() -> None:
    """The scripts call back into the program, and typer answers once its shells are registered."""
    if _VARIABLE in os.environ:
        from typer._completion_classes import completion_init

        completion_init()


def completion(shell: Shell) -> None:
    """Print the completion script for a shell."""
    from typer._completion_shared import get_completion_script

    print(get_completion_script(prog_name="schedwhy", complete_var=_VARIABLE, shell=shell.value))
