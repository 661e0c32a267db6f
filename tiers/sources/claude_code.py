"""Claude Code's logs: `~/.claude/projects/*/*.jsonl`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tiers.rails.chats import Chat
from tiers.sources.model import Call, Clock, Message, Transcript, Warn, items, mapping, string, text_of
from tiers.sources.records import Record

_INJECTED = ("<command-", "<local-command-", "<task-notification>", "[Request interrupted")


def recognises(record: dict[str, Any]) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def read(records: Iterable[Record], name: str, warn: Warn) -> Iterator[Transcript]:
    """A file is one conversation. A subagent's has its parent's `sessionId`, and an `agentId` of its own."""
    transcript, ids, agent = Transcript(name, Chat("claude-code")), {}, None
    clock = Clock(warn)
    for value, line, _ in records:
        ids[string(value.get("sessionId"))] = True
        if found := list(_messages(value)):
            time = clock.read(value.get("timestamp"), line)
            agent = string(value.get("agentId")) if agent is None else agent
            transcript.messages += [message._replace(time=time) for message in found]
    if transcript.messages:
        # A resumed conversation starts with records that carry the id of the one before it.
        session = name if name and name in ids else next(filter(None, ids), name)
        transcript.id = f"{session}_{agent}" if agent else session
        transcript.parent = session if agent else ""
        yield transcript


def _messages(value: dict[str, Any]) -> Iterator[Message]:
    kind = value.get("type")
    if kind == "tool_use":
        yield Message("assistant", "", calls=(_call(value),))
    elif kind == "tool_result":
        yield Message("tool", text_of(value.get("output")), tool=string(value.get("name")))
    elif recognises(value):
        content = value["message"].get("content")
        parts = [mapping(part) for part in items(content)]
        for part in parts:
            if part.get("type") == "tool_result":
                text = _without_reminders(text_of(part.get("content")))
                yield Message("tool", text, call_id=string(part.get("tool_use_id")))
        text = _without_reminders(text_of(content))
        if value.get("isMeta") or value.get("isCompactSummary"):
            text = ""
        elif text.startswith(_INJECTED):
            text = text.partition("<command-args>")[2].partition("</command-args>")[0]  # typed after a /command
        calls = tuple(_call(part) for part in parts if part.get("type") == "tool_use")
        if text or calls:
            yield Message(str(kind), text, calls=calls)


def _call(part: dict[str, Any]) -> Call:
    return Call(string(part.get("id")), string(part.get("name")), part.get("input"))


def _without_reminders(text: str) -> str:
    return re.sub(r"(?s)<system-reminder>.*?(?:</system-reminder>|\Z)", "", text).strip()
