"""The part of a conversation that its episode is written from: all of a short one, and of a long one what tells most.

To have a summary see more, give such messages a trait here and a share in `_SHARES`, and raise the ledger's version.
"""

import dataclasses
import re
from collections.abc import Iterable, Iterator

from recall_skill.writing.ledger import Conversation, Entry, Ledger
from recall_skill.writing.own_files import parsed
from tiers.home.location import Home
from tiers.rails import door
from tiers.sources import hermes
from tiers.sources.actions import changes_files
from tiers.sources.model import Message, Transcript

PROMPT, REPLY, EDIT, FAILURE = 1, 2, 4, 8

_WHOLE_BYTES = 64 << 10
# How many bytes of the messages with each trait are read, from the start and again from the end.
_SHARES = {PROMPT: 16 << 10, REPLY: 16 << 10, EDIT: 48 << 10, FAILURE: 8 << 10}
_LATEST = 4  # messages, whatever their traits
_ENDS = 300  # characters, in which a result says how its call went
_FAILED = re.compile(r'"exit_code": ?-?[1-9]|"error": ?"[^"]|Exit code:? [1-9]|Process exited with code [1-9]')


def traits_of(message: Message) -> int:
    if message.role == "tool":
        return FAILURE * bool(message.failed or _FAILED.search(message.content[:_ENDS] + message.content[-_ENDS:]))
    if message.role == "user":
        return PROMPT
    return REPLY * bool(message.content) | EDIT * any(map(changes_files, message.calls))


def sample(home: Home, ledger: Ledger, conversation: Conversation) -> Transcript:
    """Each message's `line` is its number in the whole conversation."""
    if conversation.size <= _WHOLE_BYTES:
        chosen = set(ledger.entries(conversation))
    else:
        chosen = set(ledger.entries(conversation, after=conversation.count - _LATEST))
        for trait, share in _SHARES.items():
            for backwards in (False, True):
                chosen.update(_within(share, ledger.entries(conversation, traits=trait, backwards=backwards)))
    return dataclasses.replace(conversation.described(), messages=messages_at(home, conversation, sorted(chosen)))


def messages_at(home: Home, conversation: Conversation, entries: Iterable[Entry]) -> list[Message]:
    found = []
    with door.open_source(home, conversation.source) as file:
        for entry in entries:
            file.seek(entry.offset)
            found.append(hermes.message(parsed(file.read(entry.size)), entry.number, entry.offset))
    return list(filter(None, found))


def _within(share: int, entries: Iterable[Entry]) -> Iterator[Entry]:
    """A long message counts for only a part of the share, or one pasted file would crowd out all the others."""
    left = share
    for entry in entries:
        yield entry
        if (left := left - min(entry.size, share // 8)) <= 0:
            return
