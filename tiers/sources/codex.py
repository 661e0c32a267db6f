"""Codex's logs: `~/.codex/sessions/**/*.jsonl`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from tiers.rails.chats import Chat
from tiers.sources.model import Call, Clock, Message, Transcript, Warn, instant, items, mapping, string, text_of
from tiers.sources.records import Record, embedded

_EVENTS = {"user_message": "user", "agent_message": "assistant"}
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output", "function_result", "tool_result")
_INJECTED = (
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|INSTRUCTIONS|turn_aborted|skill"
    r"|subagent_notification|permissions instructions)>)"
)


def recognises(record: dict[str, Any]) -> bool:
    wrapped = isinstance(record.get("payload"), dict) and "type" in record
    bare = record.get("type") in ("message", *_CALLS) or ("role" in record and "message" in record)
    return wrapped or (bare and "sessionId" not in record)


def read(records: Iterable[Record], name: str, warn: Warn) -> Iterator[Transcript]:
    """Each turn is logged twice, so the events stand in only for a log without response items."""
    transcript, events, clock = Transcript("", Chat("codex")), [], Clock(warn)
    for value, line, _ in records:
        payload = mapping(value.get("payload")) or value
        written = value.get("timestamp") or value.get("created_at")
        if value.get("type") == "session_meta" or (line == 1 and "type" not in value):
            transcript.id = transcript.id or string(payload.get("id"))
            transcript.start = transcript.start or instant(written)
        if value.get("type") == "event_msg":
            if role := _EVENTS.get(string(payload.get("type"))):
                events.append(Message(role, _own_words(payload.get("message")), clock.read(written, line)))
        elif (value.get("type") == "response_item" or payload is value) and (found := _message(payload)):
            transcript.messages.append(found._replace(time=clock.read(written, line)))
    if not any(message.content for message in transcript.messages if message.role != "tool"):
        transcript.messages = sorted([*events, *transcript.messages], key=lambda message: message.time or 0)
    if transcript.messages:
        transcript.id = transcript.id or name
        yield transcript


def _message(item: dict[str, Any]) -> Message | None:
    kind, call_id = item.get("type", "message"), string(item.get("call_id"))
    name = string(item.get("name"), mapping(item.get("function")).get("name"))
    if kind == "message" and item.get("role") in ("user", "assistant"):
        return Message(item["role"], _own_words(item.get("content") or item.get("message")))
    if kind in _CALLS:
        arguments = embedded(item.get("arguments") or item.get("input") or item.get("action"))
        return Message("assistant", "", calls=(Call(call_id, name or "shell", arguments),))
    if kind in _RESULTS:
        output = item.get("output") or item.get("result")
        text = text_of(output) or (orjson.dumps(output).decode() if isinstance(output, dict) else "")
        return Message("tool", text, call_id=call_id, tool=name)
    return None


def _own_words(content: Any) -> str:
    texts = map(text_of, items(content) or [content])
    return "\n".join(text for text in texts if text and not re.match(_INJECTED, text))
