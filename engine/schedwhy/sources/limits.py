"""Bounds on input, each well above a 5,000-node dump (1.3 GB of JSON, 16 levels deep)."""

import os

from schedwhy.errors import InputError

MAX_DEPTH = 200
MAX_ALIAS_VALUES = 2_000_000
_SIZE_VARIABLE = "SCHEDWHY_MAX_INPUT_MB"
_DEFAULT_MB = 8192
# Deflate tops out near 1,000 to 1, and real dumps stay under 150 to 1.
MAX_RATIO, RATIO_APPLIES_FROM = 400, 256 * 2**20


def check_size(name: str, unpacked: int, packed: int) -> None:
    """`unpacked` counts all that was read from one source, and `packed` is its size on disk, or 0."""
    setting = os.environ.get(_SIZE_VARIABLE, "")
    limit = int(setting) if setting.isdecimal() else _DEFAULT_MB
    if unpacked > limit * 2**20:
        raise InputError(f"{name}: more than {limit:,} MiB after decompression; {_SIZE_VARIABLE} raises the limit")
    if packed and unpacked > max(RATIO_APPLIES_FROM, packed * MAX_RATIO):
        raise InputError(f"{name}: expands to more than {MAX_RATIO} times its size, which no cluster dump does")
