"""L5 and `grep`: one transcript read from its file, and a literal search through all of them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tiers.notices import Kind
from tiers.rails import door
from tiers.rails.errors import RecallError
from tiers.rails.masks import ANY_MASK, searchable, showable
from tiers.rails.personal import mask_personal
from tiers.rails.secrets import MASK
from tiers.sources.files import transcript_in, transcripts_in
from tiers.sources.model import Transcript, mapping, string
from tiers.sources.turns import ROLES, Turn, turns_of
from tiers.sources.withheld import WITHHELD
from tiers.view import Conversation, View

_SHORTEST_PREFIX = 4
_CHUNK = 4 << 20


class ShownTurn(NamedTuple):
    line: int
    role: str
    time: float
    text: str


class Grepped(NamedTuple):
    conversation: Conversation
    turns: list[ShownTurn]  # none for a group chat


def resolve(view: View, name: str) -> Conversation:
    """A conversation by its id, its file's name, or a start or end of the id that only it has."""
    bare = re.sub(r"^sessions/|\.jsonl?$", "", name.strip())
    conditions = ["session = :name", "session = :name2"]
    if len(bare) >= _SHORTEST_PREFIX:
        conditions.append("substr(session, 1, length(:name)) = :name OR substr(session, -length(:name)) = :name")
    for condition in conditions:
        found = view.rows(
            f"SELECT session FROM conversations WHERE {{sessions}} AND ({condition}) LIMIT 3",
            name=bare.encode("utf-8", "replace").decode(),
            name2=bare.encode("utf-8", "replace").decode().removeprefix("session_"),
        )
        if len(found) > 1:
            raise RecallError(f"{name!r} fits several sessions, such as {found[0][0]} and {found[1][0]}")
        if found and (conversation := view.conversation(found[0][0])):
            return conversation
    where = "in this chat's history" if view.audience.chat else f"in {view.home.path}"
    raise RecallError(f"no session {name[:200]!r} {where}; `recall dates` and `recall show DATE` list them")


def read(view: View, conversation: Conversation, line: int | None, around: int | None) -> list[ShownTurn]:
    """Every turn, or those near `line`: `around` before it and twice as many after. None for a group chat."""
    if conversation.group:
        return []
    turns = list(turns_of(load(view, conversation)))
    if line is not None and turns and line > turns[-1].line:
        raise RecallError(f"session {conversation.session} ends at line {turns[-1].line}")
    if around is not None:
        middle = next((place for place, turn in enumerate(turns) if turn.line >= (line or 0)), 0)
        turns = turns[max(0, middle - around) : middle + 2 * around + 1]
    return [_shown(turn, searchable(turn.text)) for turn in turns]


def saved_to_hot(view: View, conversation: Conversation) -> set[str]:
    """The hot files that hold an entry which this conversation saved."""
    try:
        calls = [call for message in load(view, conversation).messages for call in message.calls]
    except RecallError:
        return set()
    saved = [string(mapping(call.arguments).get("content")) for call in calls if call.name == "memory"]
    texts = {tuple(showable(text).split()) for text in saved}
    return {entry.source for entry in view.hot.entries if tuple(entry.text.split()) in texts}


def load(view: View, conversation: Conversation) -> Transcript:
    """Unmasked, so only for `tiers`."""
    try:
        transcript = transcript_in(view.home, conversation.source, conversation.session)
    except OSError as error:
        raise RecallError(f"cannot read {conversation.source}: {door.reason(error)}") from None
    if transcript is None:
        raise RecallError(f"session {conversation.session} is no longer in {conversation.source}")
    return transcript


def grep(view: View, text: str) -> Iterator[Grepped]:
    """Conversations that hold `text`, in any letter case, even inside a word. Newest first, cron runs last."""
    text = searchable(text)
    wanted = text.casefold()
    if MASK in text:
        view.log.note(Kind.ANY_SECRET)
    # Letters and digits are the same in JSON as outside it, so most files need no parsing.
    clue = max(re.findall(r"[a-z0-9]+", re.sub(ANY_MASK, " ", text.lower())), key=len, default="").encode()
    sources: dict[str, set[str]] = {}
    for source, session in view.rows(
        "SELECT source, session FROM copies WHERE {sessions} AND end >= :start AND start < :end"
        " ORDER BY platform = 'cron', end DESC, turns DESC, by_line DESC"
    ):
        sources.setdefault(source, set()).add(session)
    done: set[str] = set()
    for source, sessions in sources.items():
        found = []
        try:
            if sessions <= done or not _may_hold(view, source, clue):
                continue
            for transcript in transcripts_in(view.home, source):
                conversation = view.conversation(transcript.id) if transcript.id in sessions - done else None
                if conversation and (turns := list(_holding(view, transcript, wanted))):
                    done.add(transcript.id)
                    found.append(Grepped(conversation, [] if conversation.group else turns))
        except OSError as error:
            view.log.note(Kind.FILE_PROBLEM, f"{source} was not read: {door.reason(error)}")
        yield from sorted(found, key=lambda grepped: -grepped.conversation.end)


def _holding(view: View, transcript: Transcript, wanted: str) -> Iterator[ShownTurn]:
    span = view.filters.span
    for turn in turns_of(transcript):
        if turn.text != WITHHELD and not turn.retold and (not span or span.start <= turn.time < span.end):
            text = searchable(turn.text)
            if wanted in text.casefold():
                yield _shown(turn, text)


def _may_hold(view: View, source: str, clue: bytes) -> bool:
    with door.open_source(view.home, source) as file:
        tail = b""
        while chunk := file.read(_CHUNK):
            if clue in (tail + chunk).lower():
                return True
            tail = chunk[-len(clue) :]
    return False


def _shown(turn: Turn, text: str) -> ShownTurn:
    return ShownTurn(turn.line, ROLES[turn.role], turn.time, mask_personal(text))
