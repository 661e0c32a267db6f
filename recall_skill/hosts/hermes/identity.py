"""Who asks, as Hermes names it in `HERMES_SESSION_*`: to its plugin, and to each command that its agent runs."""

from collections.abc import Mapping

from counter.schema import AGENT, PERSON
from recall_skill.caller import Caller
from tiers.rails.chats import Chat


def hermes_caller(variables: Mapping[str, str]) -> Caller:
    platform, chat_id, key, user, session = (
        (variables.get(f"HERMES_SESSION_{name}") or "").strip()
        for name in ("PLATFORM", "CHAT_ID", "KEY", "USER_ID", "ID")
    )
    chat = Chat.of(platform, "", chat_id, key)
    return Caller(AGENT if session or key or platform else PERSON, session, chat.platform, chat, user)
