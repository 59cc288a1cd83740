"""Python's values as words of a command line, which brine reads back with the same types."""

import base64
import json
import os
from collections.abc import Mapping, Sequence


def words(arguments: Sequence[object], keywords: Mapping[str, object]) -> list[str]:
    return [*map(flow_yaml, arguments), *(f"{name}={flow_yaml(value)}" for name, value in keywords.items())]


def flow_yaml(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return '"' + "".join(map(escaped, os.fspath(value))) + '"'
    if isinstance(value, bytes):
        return f'!!binary "{base64.b64encode(value).decode()}"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow_yaml(key)}: {flow_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | set):
        return "[" + ", ".join(map(flow_yaml, value)) + "]"
    return json.dumps(value)


def escaped(character: str) -> str:
    # A word with a `#` would be taken as it is, quotes and all.
    if character.isprintable() and character not in '"\\#':
        return character
    return {"\n": "\\n"}.get(character, f"\\U{ord(character):08x}")
