"""Rail 2, for the past: what a tool call read from a forbidden file, or wrote to one, is withheld."""

import re
from collections.abc import Iterator
from typing import Any

from tiers.rails.secrets import finds
from tiers.sources.model import Call, mapping, string

WITHHELD = "[withheld: this touched a file that recall never reads]"

_WRITERS = frozenset({"write_file", "patch", "apply_patch", "write", "edit", "multiedit"})
_FORBIDDEN = (
    r"""(?i)(?:^|[\s/\\"'`=<>:,(\[{*])"""
    r"(?:\.env(?:\.(?:local|production|prod|development|dev|staging|bak)|\*)?|auth\.json|state\.db(?:-wal)?"
    r"""|\.ssh|\.aws|sessions\.json|request_dump_[\w*.-]*)(?:$|[\s/\\"'`;|&)>,\]}])"""
)
# As `grep -r`, `head` and Hermes's search tool name one of those files beside its text.
_FORBIDDEN_MATCH = (
    r"""(?m)(?:^|/|"path\\?": \\?"|"output\\?": ?\\?"|\\n|==> )(?:\.env|auth\.json|\.ssh/[\w.-]+|\.aws/\w+)"""
    r"""(?::[^\s/\\]|-\d+-|\\?", \\?"line| <==)"""
)
_KEY_IN_USE = r"\b((?:ssh|scp|sftp) (?:[^\s;|&]+ ){0,6}?)-i [^\s;|&]+"  # that logs in, and prints no key


def names_forbidden(text: str) -> bool:
    return finds(_FORBIDDEN, text)


def output_withheld(call: Call, output: str) -> bool:
    if call.name.lower() in _WRITERS:
        return names_forbidden(_targets(call))
    named = "\n".join(_strings(call.arguments))
    if names_forbidden(named) and names_forbidden(re.sub(_KEY_IN_USE, r"\1", named)):
        return True
    return finds(_FORBIDDEN_MATCH, output)


def without_forbidden_text(call: Call) -> Call:
    """A call that wrote to a forbidden file keeps only the names of its files."""
    if call.name.lower() not in _WRITERS or not names_forbidden(targets := _targets(call)):
        return call
    if targets.startswith("***"):
        return call._replace(arguments={"patch": f"{targets}\n{WITHHELD}"})
    return call._replace(arguments={"path": targets, "content": WITHHELD})


def _targets(call: Call) -> str:
    arguments = mapping(call.arguments)
    patch = string(arguments.get("patch"), arguments.get("input"), call.arguments)
    headers = "\n".join(line for line in patch.splitlines() if line.startswith("***") and ":" in line)
    return headers or string(arguments.get("path"), arguments.get("file_path"))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)
