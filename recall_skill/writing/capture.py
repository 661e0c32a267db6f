"""Adding a conversation's new messages to `sessions/<id>.jsonl`, once each."""

import hashlib
import io
import itertools
import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from recall_skill.writing import write_lock, write_source
from recall_skill.writing.episodes import keep_episode
from recall_skill.writing.lines import as_line, timestamp
from tiers.home.forgotten import forgotten
from tiers.home.location import Home
from tiers.rails import door
from tiers.rails.chats import Chat, strictest
from tiers.sources import hermes
from tiers.sources.files import clean_id
from tiers.sources.model import Message, Transcript, string
from tiers.sources.records import records
from tiers.sources.storable import storable

FORMAT = 1

_OURS = b'{"role":"session_meta","written_by":"recall"'
_PARENTS = 20
_TIME_STEP = 0.001  # stored times are cut to milliseconds
_STOCK_REPLY = 40  # characters; a shorter reply, such as "Done.", does not identify its prompt


class Stored(NamedTuple):
    source: str
    data: bytes
    transcript: Transcript


class Captured(NamedTuple):
    added: int
    known: bool  # the conversation was there before


def capture(home: Home, offered: Transcript, turn: Sequence[Message] = (), turn_id: str = "") -> Captured:
    """Store what `offered` has that the file lacks, then `turn`, which may be offered again as it grows."""
    session = clean_id(offered.id)
    earlier, latest = storable(offered.messages), storable(turn)
    with write_lock(home):
        if session in (gone := forgotten(home)):
            return Captured(0, known=False)
        source, data, stored = stored_for(home, session)
        taken = _taken(data, turn_id)
        missed = []
        if earlier and not taken:
            ancestors = _ancestors(home, stored.parent or offered.parent)
            if gone.isdisjoint(ancestors):  # else `earlier` may carry what was forgotten
                missed = _unseen([*itertools.chain(*reversed(ancestors.values())), *stored.messages], earlier)
        rest = _unseen(_imported_meanwhile(data, stored, latest) if turn_id else [], latest[taken:])
        new = _timed([*missed, *rest], stored, offered)
        chat = strictest([stored.chat, offered.chat])
        lines = [as_line(message) for message in new]
        if rest and turn_id:
            lines[-1] |= {"turn_id": turn_id, "turn_length": len(latest)}
        if (new and not data) or (data and chat != stored.chat):
            lines.insert(0, _header(session, chat, offered.parent, (new[0].time if new else None) or time.time()))
        if lines:
            ending = b"" if data.endswith(b"\n") or not data else b"\n"
            write_source(home, source, data + ending + b"".join(orjson.dumps(line) + b"\n" for line in lines))
        if messages := [*stored.messages, *new]:
            keep_episode(home, Transcript(session, chat, messages[0].time or stored.start, messages))
        return Captured(len(new), known=bool(stored.messages))


def continues(home: Home, offered: Transcript) -> None:
    """Note that a conversation goes on under a new id, so that what it carried over is not stored again."""
    session = clean_id(offered.id)
    with write_lock(home):
        source, data, _ = stored_for(home, session)
        if not data and session not in forgotten(home):
            header = _header(session, offered.chat, offered.parent, time.time())
            write_source(home, source, orjson.dumps(header) + b"\n")


def own_sources(session: str) -> tuple[str, str]:
    """Where recall keeps a session: the second name if Hermes itself writes the first."""
    name = session
    if not re.fullmatch(r"(?!request_dump_)[A-Za-z0-9][\w.-]{0,150}", session, re.ASCII):
        digest = hashlib.sha256(session.encode("utf-8", "replace")).hexdigest()[:12]
        name = f"id_{digest}"
    return f"sessions/{name}.jsonl", f"sessions/{name}.recall.jsonl"


def stored_for(home: Home, session: str) -> Stored:
    plain, beside = own_sources(session)
    for source in (beside, plain):
        if os.path.lexists(home.path / source):
            with door.open_source(home, source) as file:
                data = file.read(len(_OURS))
                data += file.read() if data == _OURS else b""
            if data.startswith(_OURS):
                found = hermes.read(records(io.BytesIO(data), lambda _: None), session, lambda _: None)
                return Stored(source, data, next(found, None) or _unspoken(session, data))
            if source == beside:
                raise door.Refused(f"{beside} was not written by recall, so it is left as it is")
            return Stored(beside, b"", Transcript(session))
    return Stored(plain, b"", Transcript(session))


def _unspoken(session: str, data: bytes) -> Transcript:
    """A file that is only a header."""
    header = next((record.value for record in records(io.BytesIO(data), lambda _: None)), {})
    chat = Chat.of(*(header.get(name) for name in ("platform", "chat_type", "chat_id", "session_key")))
    return Transcript(session, chat, parent=string(header.get("parent_session_id")))


def _taken(data: bytes, turn_id: str) -> int:
    """How many of the turn's messages are stored. Quotes inside a message are escaped, so none can pass for this."""
    mark = re.escape(b'"turn_id":' + orjson.dumps(turn_id)) + rb',"turn_length":(\d+)}'
    return max(map(int, re.findall(mark, data)), default=0) if turn_id else 0


def _imported_meanwhile(data: bytes, stored: Transcript, turn: Sequence[Message]) -> list[Message]:
    """An export made during a turn, perhaps by the agent itself, holds the start of that turn."""
    if not (turn and (began := turn[0].time)):
        return []
    marked = data.rfind(b'"turn_length":')
    return [m for m in stored.messages if m.offset > marked and (m.time or 0) > began - _TIME_STEP]


def _ancestors(home: Home, parent: str) -> dict[str, list[Message]]:
    """Newest first. A compaction may move a conversation to a new id, and carry some of its messages along."""
    found: dict[str, list[Message]] = {}
    while parent and (parent := clean_id(parent)) not in found and len(found) < _PARENTS:
        transcript = stored_for(home, parent).transcript
        found[parent], parent = transcript.messages, transcript.parent
    return found


def _unseen(known: Sequence[Message], offered: Sequence[Message]) -> list[Message]:
    """Counted, not just compared, since people do say "ok" twice."""
    left, fresh = Counter(map(_identity, known)), []
    for role, run in itertools.groupby(known, lambda message: message.role):
        if role == "user" and len(prompts := [message.content.strip() for message in run]) > 1:
            left["user", "\n\n".join(prompts)] += 1  # Hermes joins a prompt that got no reply to the next
    for identity in map(_identity, offered):
        fresh.append(left[identity] <= 0)
        left[identity] -= 1
    answered = not known or known[-1].role != "user"
    for place, (prompt, reply) in enumerate(itertools.pairwise(offered)):
        if prompt.role == "user" and reply.role == "assistant" and (reply.calls or len(reply.content) > _STOCK_REPLY):
            # The reply decides: Hermes may reword a stored prompt, and a new "ok" may equal a compacted one.
            fresh[place] = fresh[place + 1] and (fresh[place] or answered)
    return [message for message, new in zip(offered, fresh, strict=True) if new]


def _identity(message: Message) -> tuple[str, ...]:
    """Ids where there are any: a compaction shortens old tool output and arguments."""
    if message.call_id:
        return "tool", message.call_id
    if message.calls:
        return "calls", *(call.id or f"{call.name} {call.arguments}" for call in message.calls)
    return message.role, message.content.strip()


def _timed(messages: list[Message], stored: Transcript, offered: Transcript) -> list[Message]:
    last = stored.messages[-1].time if stored.messages else offered.start or hermes.start_in(offered.id)
    timed = []
    for message in messages:
        last = message.time or last or time.time()
        timed.append(message._replace(time=last))
    return timed


def _header(session: str, chat: Chat, parent: str, start: float) -> dict[str, Any]:
    optional = {
        "chat_type": chat.type,
        "chat_id": chat.id,
        "session_key": chat.key,
        "parent_session_id": parent,
    }
    return {
        "role": "session_meta",
        "written_by": "recall",
        "format": FORMAT,
        "session_id": session,
        "platform": chat.platform,
        **{name: value for name, value in optional.items() if value},
        "timestamp": timestamp(start),
    }
