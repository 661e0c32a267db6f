"""Who asks, as Hermes names it in `HERMES_SESSION_*`: to its plugin, and to each command that its agent runs."""

from collections.abc import Mapping

from counter.schema import AGENT, PERSON
from recall_skill.caller import Caller
from tiers.rails.chats import Chat

HERMES = "hermes"  # its platform in the counter, whichever chat it speaks in


def hermes_caller(variables: Mapping[str, str]) -> Caller:
    platform, chat_id, key, user, session = (
        (variables.get(f"HERMES_SESSION_{name}") or "").strip()
        for name in ("PLATFORM", "CHAT_ID", "KEY", "USER_ID", "ID")
    )
    chat = Chat.of(platform, "", chat_id, key)
    if not (session or key or platform):
        return Caller(PERSON, chat=chat, user=user)
    return Caller(AGENT, session, HERMES, chat, user)
