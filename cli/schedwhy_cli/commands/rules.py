from typing import Annotated

import typer


def rules(
    rule: Annotated[str | None, typer.Argument(metavar="[ID]", show_default=False)] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the whole reference as Markdown.")] = False,
) -> None:
    """List the lint rules, or describe one."""
    from schedwhy.lint.rules import RULES, named
    from schedwhy_cli.render.rules import describe_rule, list_rules, reference

    if markdown:
        print(reference(RULES), end="")
    elif rule:
        describe_rule(named(rule))
    else:
        list_rules(RULES)
