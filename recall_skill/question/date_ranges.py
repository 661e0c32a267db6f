"""Date phrases that a word joins or opens: "from 1 to 15 March", "since November", "before last week"."""

import re
from datetime import date, timedelta

from recall_skill.question.dates import MONTH_NAME, Phrase, find_dates
from tiers.text.days import EARLIEST, Span

_JOINING = r"(?i)\b(?:between|since|after|before|to|until|till|through)\b|\d ?[-–] ?\d"
_TO = r"to|until|till|through|[-–]"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH_OF = rf"{MONTH_NAME}(?: \d{{4}})?"
# Shortened ranges, and how each is spelled out so that both of its ends are dates.
_SPELLED_OUT = (
    (rf"\b(between {_DAY}) and ({_DAY}) ({_MONTH_OF})", r"\1 \3 and \2 \3"),
    (rf"(?<![\w/.-])({_DAY}) ?(?:{_TO}) ?({_DAY}) ({_MONTH_OF})", r"\1 \3 to \2 \3"),
    (rf"\b({MONTH_NAME}) ({_DAY}) ?(?:{_TO}) ?({_DAY})\b(?! {MONTH_NAME})", r"\2 \1 to \3 \1"),
    (r"\bprior to\b", "before"),
    (rf"\b(from|between) ({MONTH_NAME}) ({_TO}|and) ({_MONTH_OF})", r"\1 in \2, \3 in \4"),
    (rf"\b(since|after|before|until) ({MONTH_NAME})(?!\.? ?\d)", r"\1 in \2"),
)
# "The week before 9 June" is near that day, and no open range.
_OPENING = r"(?<!day )(?<!days )(?<!week )(?<!weekend )(?<!night )(?<!month )\b(since|after|before|until) (?:the )?$"


def find_ranges(text: str, today: date) -> tuple[list[Phrase], str]:
    """As `find_dates`, with ranges made whole."""
    if not re.search(_JOINING, text):
        return find_dates(text, today)
    for pattern, longhand in _SPELLED_OUT if re.search(rf"(?i)\b{MONTH_NAME}|prior", text) else ():
        text = re.sub(f"(?i){pattern}", longhand, text)
    found, rest = find_dates(text, today)
    lowered = text.lower()
    phrases: list[Phrase] = []
    for phrase in sorted(found, key=lambda phrase: phrase.start):
        if phrases and (joined := _joined(phrases[-1], phrase, lowered)):
            phrases[-1] = joined
        else:
            phrases.append(_opened(phrase, lowered, today))
    return phrases, re.sub(r"(?i)\b(?:since|till)\b", " ", rest) if phrases else rest


def _joined(first: Phrase, second: Phrase, text: str) -> Phrase | None:
    word = text[first.start + len(first.text) : second.start].strip(" ,")
    if not (re.fullmatch(_TO, word) or (word == "and" and text[: first.start].endswith("between "))):
        return None
    start, end = first.spans[0].first, second.spans[-1].last
    if not re.search(r"\d{4}", first.text) and re.search(r"\d{4}", second.text):
        start = _in_year(start, end.year - ((start.month, start.day) > (end.month, end.day)))
    elif end < start:  # with no year, each end was read as its latest past day
        end = _in_year(end, end.year + 1)
    return first._replace(spans=[Span(start, end)]) if start <= end else None


def _in_year(day: date, year: int) -> date:
    return date(year, day.month, 1) + timedelta(day.day - 1)


def _opened(phrase: Phrase, text: str, today: date) -> Phrase:
    word = re.search(_OPENING, text[max(0, phrase.start - 24) : phrase.start])
    if not word or len(phrase.spans) > 1:
        return phrase
    (first, last), day = phrase.spans[0], timedelta(1)
    span = {
        "since": Span(first, today),
        "after": Span(last + day, today),
        "before": Span(EARLIEST, first - day),
        "until": Span(EARLIEST, last),
    }[word[1]]
    return phrase._replace(spans=[span]) if span.first <= span.last else phrase
