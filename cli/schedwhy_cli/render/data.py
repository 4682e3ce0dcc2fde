"""JSON and YAML reports."""

import sys
from typing import Any

import msgspec

SCHEMA_VERSION = 1


def show_data(report: dict[str, Any], output: str) -> None:
    document = {"schemaVersion": SCHEMA_VERSION, **report}
    if output == "yaml":
        import yaml

        text = yaml.dump(msgspec.json.decode(msgspec.json.encode(document)), Dumper=yaml.CSafeDumper, sort_keys=False)
        sys.stdout.write(text)
    else:
        show_json(document)


def show_json(document: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n")
