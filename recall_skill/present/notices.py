"""Each kind of warning, in words."""

from collections.abc import Iterable

from tiers.notices import Kind, Notice
from tiers.rails.masks import one_line

_WORDING = {
    Kind.INDEX_BUILDING: "the index is still being built, newest first; older history may be missing",
    Kind.CHAT_ONLY: "asked from a chat, so only this chat's history was searched",
    Kind.UNTYPED_CHAT: (
        "a {0} chat of unknown type is treated as a group and not quoted; if all such chats are direct,"
        ' set direct_platforms = ["{0}"] in recall.toml'
    ),
    Kind.FILE_PROBLEM: "{}",
    Kind.MORE_PROBLEMS: "{} more; `recall doctor` lists them",
    Kind.SOURCE_PROBLEM: "{}",
    Kind.ANY_SECRET: "secrets are masked before they are searched, so any secret matches this one",
    Kind.MODEL_OFF: "search by meaning is off: {}",
    Kind.UNFOLLOWED: "this home has no history yet, but there are logs of {}; `recall setup` follows them",
    Kind.NO_HISTORY: (
        "this home has no history yet: `recall setup` follows your agents, and `recall import` brings in other logs"
    ),
    Kind.UNKNOWN_TAG: "no episode here has the tag “{}”; `recall tags` lists them",
    Kind.CORRECTED: "“{}” occurs nowhere, so “{}” was searched for",
    Kind.MISSPELT: "“{}” occurs nowhere; did you mean “{}”?",
    Kind.TWO_DATES: "{} can be {} or {}; both readings were tried",
    Kind.NEAREST_DAYS: "nothing happened then; the nearest active days are {}",
    Kind.MORE_IN_SPAN: "{} more in that span, of {} in all; raise the limit, or name a single day or project",
    Kind.MORE_DAYS: "some of these went on for more days than are listed; raise the limit, or name a single day",
    Kind.MORE_CHANGES: "these are the newest {}; for earlier ones, raise the limit or set `until`",
    Kind.OTHER_FILE: "did you mean {}?",
    Kind.SAME_NAME: "no conversation changed the {} of this folder; these changed others of that name",
    Kind.UNKNOWN_NAME: "no conversation here has the {} “{}”{}",
    Kind.MORE_TO_OPEN: "there is more: open {}:{}",
    Kind.NOT_SEARCHED: "{} was not searched: {}",
}


def worded(notices: Iterable[Notice]) -> list[str]:
    return [one_line(f"{agent}: " * bool(agent) + _WORDING[kind].format(*values)) for kind, values, agent in notices]
