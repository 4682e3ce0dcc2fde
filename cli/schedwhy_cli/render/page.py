"""Lines for a terminal. Nothing here reads markup, and control characters are shown, never sent."""

import re
import sys
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST = 120
# Colour only repeats what a word already says.
COLOURS = {
    "passed": "green",
    "schedulable": "green",
    "fits": "green",
    "preemptable": "yellow",
    "preempts": "yellow",
    "evicts": "yellow",
    "warning": "yellow",
    "unknown": "magenta",
    "skipped": "dim",
    "info": "cyan",
}
Cell = str | tuple[str, str]


def colour(word: str) -> str:
    return COLOURS.get(word, "red")


def word(text: str) -> tuple[str, str]:
    return str(text), colour(text)


def visible(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def complain(label: str, message: str) -> None:
    """To stderr."""
    sys.stdout.flush()
    for line in message.split("\n"):  # each is labelled, so that none can pass for a CI command
        print(f"{label}: {visible(line)}", file=sys.stderr)


class Page:
    def __init__(self, console: Console | None = None) -> None:
        self.console = console or Console()
        self.width = max(60, min(_WIDEST, self.console.width))
        self._segments: list[Segment] = []
        self._blank = True

    def line(self, *cells: Cell) -> None:
        """Never wrapped, so that a command can be copied whole."""
        for cell in cells:
            text, style = (cell, "") if isinstance(cell, str) else cell
            self._segments.append(Segment(visible(text), Style.parse(style) if style else None))
        self._segments.append(Segment.line())
        self._blank = False

    def gap(self) -> None:
        if not self._blank:
            self.line()
            self._blank = True

    def headline(self, text: str, style: str) -> None:
        """One line through a pipe, so that `head -1` has the whole cause."""
        if self.console.is_terminal:
            self.row([], text, f"bold {style}", indent=0)
        else:
            self.line(text)
        self.gap()

    def row(self, cells: Sequence[Cell], text: str, style: str = "", indent: int = 2) -> None:
        """Fixed cells, then text that wraps under its own start."""
        lead = indent + sum(len(cell if isinstance(cell, str) else cell[0]) for cell in cells)
        lines = textwrap.wrap(visible(text), max(20, self.width - lead), break_long_words=False, break_on_hyphens=False)
        self.line(" " * indent, *cells, (lines[0] if lines else "", style))
        for rest in lines[1:]:
            self.line(" " * lead, (rest, style))

    def text(self, text: str, style: str = "", indent: int = 2) -> None:
        self.row([], text, style, indent)

    def table(self, rows: Sequence[Sequence[Cell]], indent: int = 2) -> None:
        """Columns line up and the last one wraps. Where it would get too narrow, it goes on its own line."""
        plain = [[cell if isinstance(cell, tuple) else (cell, "") for cell in row] for row in rows]
        widths = [max(len(row[column][0]) for row in plain) for column in range(len(plain[0]) - 1)] if plain else []
        cramped = self.width - indent - sum(widths) - 2 * len(widths) < 36
        for *cells, last in plain:
            padded: list[Cell] = [
                (text.ljust(width + 2), style) for (text, style), width in zip(cells, widths, strict=True)
            ]
            if last[0] and not cramped:
                self.row(padded, *last, indent=indent)
                continue
            self.line(" " * indent, *padded[:-1], *cells[-1:])
            if last[0]:
                self.text(*last, indent=indent + 4)

    def bar(self, share: float, width: int, before: float = 0) -> str:
        """`before` is the part that was there already."""
        old, new, empty = "=#." if self.console.options.ascii_only else "▒█·"
        filled = round(width * min(1, max(0, share)))
        kept = min(filled, round(width * before))
        return old * kept + new * (filled - kept) + empty * (width - filled)

    def print(self) -> None:
        while self._blank and len(self._segments) > 1 and self._segments[-1].text == self._segments[-2].text == "\n":
            self._segments.pop()
        self.console.print(Segments(self._segments), end="", soft_wrap=True)
