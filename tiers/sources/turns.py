"""Turns: the unit that is searched and shown. A message's words are one, and each tool call is one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tiers.rails.fields import mask_fields
from tiers.sources.cleaning import own_messages
from tiers.sources.echoes import settled
from tiers.sources.model import Message, Transcript
from tiers.sources.records import embedded
from tiers.sources.withheld import without_typed_output

ROLES = ("user", "assistant", "call", "tool")
USER, ASSISTANT, CALL, TOOL = range(4)

# Keys whose value speaks for itself. Any other keeps its name, which the secret masks rely on.
_PLAIN_KEYS = frozenset({"output", "content", "command", "text", "result", "stdout", "stderr", "diff"})


class Turn(NamedTuple):
    role: int
    text: str
    time: float
    line: int
    offset: int
    part: int  # 0 for the message's words, else the number of the call
    retold: bool


def turns_of(transcript: Transcript) -> Iterator[Turn]:
    """Decoded, but not yet through the masks. A message without a time takes the one before it."""
    time = transcript.start or 0.0
    for message in settled(own_messages(without_typed_output(transcript.messages))):
        time = message.time or time
        for part in range(len(message.calls) + 1):
            text = turn_text(message, part)
            if text and not text.isspace():
                role = CALL if part else ROLES.index(message.role)
                yield Turn(role, text, time, message.line, message.offset, part, message.retold)


def turn_text(message: Message, part: int) -> str:
    if not part:
        return "\n".join(_lines(embedded(message.content))) if message.role == "tool" else message.content
    if part > len(message.calls) or not (call := message.calls[part - 1]).name:
        return ""
    return f"{call.name} " + "\n".join(_lines(call.arguments))


def _lines(value: Any, key: str = "", unpack: int = 2) -> Iterator[str]:
    if isinstance(value, dict):
        for name, child in mask_fields(value).items():
            if name == "command" and isinstance(child, list):
                child = " ".join(map(str, child))
            yield from _lines(child, "" if name in _PLAIN_KEYS else name, unpack)
    elif isinstance(value, list):
        for child in value:
            yield from _lines(child, key, unpack)
    elif isinstance(value, str) and unpack and value.startswith('{"') and value.endswith("}") and "\\" in value:
        yield from _lines(embedded(value), key, unpack - 1)
    elif value:
        yield f"{key}: {value}" if key else str(value)
