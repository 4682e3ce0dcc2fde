"""JSON text cut into documents, and large lists cut into pieces so that a dump is never whole in memory."""

import re
from collections.abc import Callable

import msgspec
from msgspec import Raw

from schedwhy.errors import InputError
from schedwhy.sources.streams import PIECE, Stream

_START_LOGS = re.compile(rb"^==== START logs for (container \S+ of pod \S+) ====", re.MULTILINE)
# A List up to its first item, which sits on a line of its own.
_LIST_OPENING = re.compile(rb'\s*\{(?:[^][{}]|\{[^][{}]*\})*?"items": ?\[(?=\r?\n([ \t]*)\{\r?\n)')
_VALUES = msgspec.json.Decoder(Raw)


def without_logs(data: bytes) -> bytes:
    """Blank the container logs of `kubectl cluster-info dump`, keeping line numbers. An END can start mid-line."""
    if b"==== START logs" not in data:  # many times faster than the pattern
        return data
    parts, position = [], 0
    while start := _START_LOGS.search(data, position):
        marker = b"==== END logs for " + start[1] + b" ===="
        end = data.find(marker, start.end())
        if end < 0:
            break
        parts += [data[position : start.start()], b"\n" * data.count(b"\n", start.start(), end)]
        position = end + len(marker)
    return b"".join([*parts, data[position:]]) if parts else data


def read_in_pieces(stream: Stream, take: Callable[[bytes, bytes], bool]) -> tuple[bytes, int]:
    """Feed `take(opening, array)` the items of an indented List, until it declines or the end is near.

    A cut is guessed from the indentation, and proven by `take`: the piece parses as an array only if
    the cut lies between two items. Returns the unread rest as a whole document, and the bytes taken.
    """
    buffer = stream.read()
    opening = _LIST_OPENING.match(buffer[:2000]) if len(buffer) == PIECE else None
    if opening is None:
        return buffer + stream.rest(), 0
    boundary, buffer, taken = b"\n" + opening[1] + b"},", buffer[opening.end() :], 0
    while more := stream.read():
        cut = buffer.rfind(boundary) + len(boundary)
        if cut < len(boundary) or not take(opening[0], b"".join((b"[", memoryview(buffer)[: cut - 1], b"]"))):
            return b"".join((opening[0], buffer, more, stream.rest())), taken
        buffer, taken = buffer[cut:] + more, taken + cut
    return opening[0] + buffer, taken


def documents(data: bytes, name: str, skipped: int = 0) -> list[Raw]:
    """One or more JSON values, as in JSON lines. `skipped` bytes were taken out before `data`."""
    try:
        return _VALUES.decode_lines(data)
    except RecursionError:
        raise InputError(f"{name}: nested too deeply to be Kubernetes objects") from None
    except msgspec.DecodeError as error:
        match = re.search(r" \(byte (\d+)\)", str(error))
        offset = int(match[1]) if match else len(data.rstrip())
        cause = str(error).replace(match[0], "") if match else "the JSON ends early; the file may be cut off"
        line = data.count(b"\n", 0, offset) + 1
        raise InputError(f"{name}{f': byte {offset + skipped:,}' if skipped else f':{line}'}: {cause}") from None
