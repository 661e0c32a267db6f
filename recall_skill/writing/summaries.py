"""What an episode says of a conversation: a summary without a model, its tags, and a model's prompt."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from recall_skill.question.stop_words import STOP_WORDS
from tiers.rails.fence import fenced
from tiers.rails.masks import ANY_MASK, showable
from tiers.sources.model import Message, Transcript, mapping, string
from tiers.sources.records import embedded
from tiers.text import words

_LONGEST = 900
_KEYWORDS = 3
_PROMPT_CHARACTERS = 12_000
_EVERYDAY = STOP_WORDS.union(
    """thanks please want need make like sure okay help done good great using used work works check first next
    well still look right time user added three four five seven eight nine last second third step file files
    thing things something today tomorrow yesterday sorry hello think know""".split()
)
_CODE = r"```[\s\S]*?(?:```|\Z)"
_EXITED = r"(?m)^(?:Exit code:?|Process exited with code) [1-9]"  # as Claude Code and Codex say it
_ERROR = r"(?i)(?:error|exception|fatal)[\w\[\] ]{0,12}:"
_INSTRUCTION = (
    "Summarise this conversation for a diary that will be searched later, in at most four sentences of plain"
    " text: what was wanted, what was decided or done, and what failed. Keep names of projects, files and"
    " errors. Leave out secrets and contact details."
)


def without_model(transcript: Transcript, skip: int = 0) -> str:
    """What was asked, which files changed, what failed and how it ended, in the conversation's own words."""
    messages = _own(transcript.messages[skip:])
    asked = [m.content for m in messages if m.role == "user" and not m.content.startswith("[IMPORTANT:")]
    asked = list(dict.fromkeys([text for text in asked if len(text.split()) > 2] or asked))
    replies = [m.content for m in messages if m.role == "assistant" and m.content.strip()]
    paths = (
        string(mapping(c.arguments).get("path"), mapping(c.arguments).get("file_path"))
        for m in messages
        for c in m.calls
        if re.search("(?i)write|patch|edit", c.name)
    )
    parts = {
        "Scheduled run" if transcript.chat.platform == "cron" else "Asked": _short(asked[:1], 260),
        "Then": _short(asked[1:][-3:], 100),
        "Changed": ", ".join(list(dict.fromkeys(_short([p.rpartition("/")[2]], 40) for p in paths if p))[:5]),
        "Failed": _short(list(islice(_failures(messages), 1)), 120),
        # A closing "You're welcome" says less than the reply before it.
        "Outcome": _short([max(replies[:-3:-1], key=lambda reply: min(len(reply), 60))] if replies else [], 260),
    }
    return " ".join(f"{name}: {text}{'' if text[-1] in '.?!…' else '.'}" for name, text in parts.items() if text)


def of_group(themes: Sequence[str]) -> str:
    return f"A group chat about {', '.join(themes)}." if themes else "A group chat."


def one_paragraph(text: str) -> str:
    return _short([text], _LONGEST)


def themes_in(transcript: Transcript, themes: Sequence[str]) -> tuple[str, ...]:
    said = f" {' '.join(words.terms(_prose(transcript)))} " if themes else ""
    return tuple(theme for theme in themes if (terms := words.terms(theme)) and f" {' '.join(terms)} " in said)


def tags_of(transcript: Transcript, themes: Sequence[str]) -> tuple[str, ...]:
    """Canonical themes first, then those of the user's words that the conversation came back to most."""
    tags = themes_in(transcript, themes)
    asked = set(_keywords(showable(_prose(transcript, ("user",)))))
    counts = Counter(word for word in _keywords(_prose(transcript)) if word in asked)
    taken = set(words.terms(" ".join(tags)))
    keywords: list[str] = []
    for word, count in counts.most_common(4 * _KEYWORDS):
        if (count > 1 or not (tags or keywords)) and taken.isdisjoint(words.terms(word)):
            keywords.append(word)
            taken.update(words.terms(word))
    return (*tags, *keywords[:_KEYWORDS])


def model_prompt(transcript: Transcript) -> str:
    messages = _own(transcript.messages)
    turns = [f"{m.role}: {_short([m.content], 800)}" for m in messages if m.role != "tool" and m.content]
    text = "\n".join([*turns, *(f"failed: {_short([line], 200)}" for line in islice(_failures(messages), 5))])
    if len(text) > _PROMPT_CHARACTERS:
        text = f"{text[: _PROMPT_CHARACTERS // 2]}\n…\n{text[-_PROMPT_CHARACTERS // 2 :]}"
    return f"{_INSTRUCTION}\n\n{fenced(text)}"


def _own(messages: Iterable[Message]) -> list[Message]:
    """A summary of a retelling would outrank the conversation that was retold."""
    return [message for message in messages if not message.retold]


def _keywords(text: str) -> list[str]:
    plain = re.sub(f"{ANY_MASK}|{_CODE}", " ", text).lower()
    return [word for word in re.findall(r"\b[^\W\d_]{4,24}\b", plain) if word not in _EVERYDAY]


def _prose(transcript: Transcript, roles: tuple[str, ...] = ("user", "assistant")) -> str:
    return "\n".join(message.content for message in _own(transcript.messages) if message.role in roles)


def _failures(messages: Iterable[Message]) -> Iterable[str]:
    """Of each call that failed, the last line that reads as an error, or else its last line."""
    for message in messages:
        if message.role != "tool":
            continue
        result = mapping(embedded(message.content))
        if result.get("exit_code") or result.get("error") or re.search(_EXITED, message.content[:200]):
            text = string(result.get("output"), result.get("error")) if result else message.content
            lines = showable(text).strip().splitlines()
            yield from ([line for line in lines if re.search(_ERROR, line)] or lines)[-1:]


def _short(texts: Sequence[str], room: int) -> str:
    """Masked before it is cut, and on one line, so that no text can start a field or a block of its own."""
    masked = (showable(text) for text in texts)
    # Where there is not room for both, words say more than a block of code.
    kept = (text if len(text) <= room else re.sub(_CODE, " ", text).strip() or text for text in masked)
    flat = (" ".join(text.split()) for text in kept)
    return " / ".join(text if len(text) <= room else text[:room].rsplit(" ", 1)[0] + "…" for text in flat if text)
