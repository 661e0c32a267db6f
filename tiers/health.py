"""What is amiss in a home's stores."""

from collections import Counter

from tiers.l1_l3_episodes import tag_counts
from tiers.rails.chats import Chat
from tiers.rails.masks import one_line
from tiers.view import View


def problems(view: View) -> list[str]:
    return [one_line(problem) for (problem,) in view.rows("SELECT problem FROM problems ORDER BY source")]


def untyped_chats(view: View) -> Counter[str]:
    chats = (Chat(*row) for row in view.rows("SELECT platform, chat_type FROM conversations"))
    return Counter(one_line(chat.platform) for chat in chats if chat.type_unknown(view.settings))


def stray_tags(view: View) -> dict[str, int]:
    return {tag: count for tag, count in tag_counts(view).items() if tag not in view.hot.themes}
