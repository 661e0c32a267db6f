"""L5: one transcript, read from its file."""

import re
from typing import NamedTuple

from tiers.index.catalog.values import Conversation
from tiers.rails import door
from tiers.rails.errors import RecallError
from tiers.rails.masks import searchable, showable
from tiers.rails.personal import mask_personal
from tiers.sources.files import transcript_in
from tiers.sources.model import Transcript, mapping, string
from tiers.sources.turns import ROLES, Turn, turns_of
from tiers.view import View

_SHORTEST_PREFIX = 4


class ShownTurn(NamedTuple):
    line: int
    role: str
    time: float
    text: str


def resolve(view: View, name: str) -> Conversation:
    """A conversation by its id, its file's name, or a start or end of the id that only it has."""
    bare = re.sub(r"^sessions/|\.jsonl?$", "", name.strip())
    bare = bare.encode("utf-8", "replace").decode()
    if conversation := view.catalog.conversation(bare) or view.catalog.conversation(bare.removeprefix("session_")):
        return conversation
    if len(bare) >= _SHORTEST_PREFIX:
        found = view.catalog.sessions_starting(bare, 2) or view.catalog.sessions_starting(bare.lower(), 2)
        if len(found := found or view.catalog.sessions_ending(bare, 2)) > 1:
            raise RecallError(f"{name!r} fits several sessions, such as {found[0]} and {found[1]}")
        if found and (conversation := view.catalog.conversation(found[0])):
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


def _shown(turn: Turn, text: str) -> ShownTurn:
    return ShownTurn(turn.line, ROLES[turn.role], turn.time, mask_personal(text))
