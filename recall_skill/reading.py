"""One conversation, for a person to read or export (L5)."""

import re
import time
from typing import NamedTuple

from counter.writer import TierRead
from recall_skill import reads
from recall_skill.caller import Caller
from recall_skill.present.excerpts import stand_in
from recall_skill.present.notices import worded
from recall_skill.present.wording import counted
from tiers import dialogue
from tiers import l5_transcript as transcript
from tiers.dialogue import Entry
from tiers.index.catalog.values import Conversation
from tiers.reader import Reader
from tiers.text import gist
from tiers.view import View

_TITLE = 78  # characters of the request, which stands in for a missing title


class Reading(NamedTuple):
    conversation: Conversation
    name: str  # as much of its id as names it
    title: str
    entries: list[Entry]
    remark: str = ""  # in place of the entries, for a group chat
    line: int | None = None  # the one that was asked for
    before: int = 0  # how many entries were left out
    after: int = 0

    @property
    def facts(self) -> list[str]:
        conversation, about = self.conversation, self.conversation.about
        return [fact for fact in (conversation.platform, about.project, about.branch) if fact]

    def near(self, line: int, around: int) -> "Reading":
        """`around` entries before that line's, and twice as many after."""
        if not self.entries:
            return self
        place = dialogue.place_of(self.entries, line, self.conversation.session)
        first, end = max(0, place - around), min(len(self.entries), place + 2 * around + 1)
        line = line if line in self.entries[place].lines else self.entries[place].line
        return self._replace(entries=self.entries[first:end], line=line, before=first, after=len(self.entries) - end)


def reading_of(view: View, conversation: Conversation) -> Reading:
    remark = ""
    if conversation.group:
        turns = counted(conversation.turns, "turn")
        remark = f"A group chat on {conversation.platform}, {turns}, not quoted.\n{stand_in(view, conversation)}"
    name = transcript.short_name(view, conversation.session)
    entries = dialogue.entries_of(view, conversation)
    title = conversation.about.title or gist.request((one.text for one in entries if one.role == "user"), _TITLE)
    return Reading(conversation, name, title or f"Conversation {name}", entries, remark)


def read_session(reader: Reader, caller: Caller, target: str, around: int) -> tuple[Reading, list[str]]:
    """`target` is SESSION or SESSION:LINE. With the warnings."""
    named = re.fullmatch(r"(.+):(\d{1,9})", target.strip())

    def read(view: View) -> tuple[Reading, list[str], float]:
        began = time.perf_counter()
        whole = reading_of(view, transcript.resolve(view, named[1] if named else target))
        part = whole.near(int(named[2]), around) if named else whole
        return part, worded(view.notices()), (time.perf_counter() - began) * 1000

    reading, warnings, ms = reads.read(reader, reads.with_own(caller), read)
    reads.count(reader, caller, target, [TierRead("L5", 1, ms)])
    return reading, warnings
