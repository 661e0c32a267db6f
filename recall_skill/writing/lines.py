"""The lines of a transcript that recall writes, in Hermes's form."""

import json
from datetime import datetime
from typing import Any

from tiers.sources.model import Message


def as_line(message: Message) -> dict[str, Any]:
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": _packed(call.arguments)},
        }
        for call in message.calls
    ]
    optional = {"tool_calls": calls, "tool_call_id": message.call_id, "name": message.tool, "retold": message.retold}
    optional["timestamp"] = timestamp(message.time) if message.time else ""
    return {"role": message.role, "content": message.content} | {k: v for k, v in optional.items() if v}


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="milliseconds")


def _packed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
