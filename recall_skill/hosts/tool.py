"""The `recall` tool, the same for every host."""

from collections.abc import Mapping
from typing import Any

import orjson

from counter.schema import AGENT
from recall_skill import pipeline
from recall_skill.caller import Caller
from recall_skill.hosts.tool_schema import ARGUMENTS, DESCRIPTION, NAME, SCHEMA
from recall_skill.request import Narrowing, Request
from tiers.rails import fence
from tiers.rails.errors import RecallError
from tiers.reader import Reader

__all__ = ["ARGUMENTS", "DESCRIPTION", "NAME", "SCHEMA", "call"]

PATIENCE_SECONDS = 1.4  # for the index; with start-up and the search, a reply takes two seconds at most


def call(reader: Reader, caller: Caller, arguments: Mapping[str, Any]) -> str:
    """The reply as compact JSON. Raises `RecallError` for bad arguments."""
    given = {name: arguments.get(name) or None for name in ARGUMENTS}
    if wrong := [name for name, value in given.items() if not isinstance(value, str | None)]:
        raise RecallError(f"{wrong[0]} must be a string")
    caller = caller._replace(kind=AGENT, patience=PATIENCE_SECONDS)
    question, target = given.pop("question"), given.pop("open")
    if target:
        reply = pipeline.open_target(reader, caller, target)
    else:
        reply = pipeline.ask(reader, caller, Request(question or "", Narrowing(**given)))
    # JSON's own strings are the fence here: text cannot close one, and no fence tag survives inside.
    return fence.defused(orjson.dumps(reply.to_dict() | {"notice": fence.LABEL}).decode())
