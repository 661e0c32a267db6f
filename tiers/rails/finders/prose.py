"""Secrets that are told in a sentence."""

import re

from tiers.rails.finders import assignments, values
from tiers.rails.finders.assignments import is_candidate
from tiers.rails.finders.values import JUDGED, MIXED, NUMBERED, WORDS, Span, Spans

_LINKS = frozenset(b"is was be are were it's its that's reads remains became = -> => - ist lautet es est".split())
_LINKS |= {link.encode() for link in ("é", "è", "→", "—", "–", "it’s", "är", "to:", "is:")}
_FILLERS = frozenset(
    b"""now just still currently actually simply probably literally also definitely always really only again indeed
    apparently maybe like something exactly this the following same as before temporarily today being been set either
    jetzt ahora maintenant btw i think believe guess of course usually already obviously string word""".split()
)
# After the word for a secret, any other word makes a compound, as in "password reset".
_GOES_ON = _LINKS | frozenset(
    b"""for of on to at in from i we you he she they that which has had have will should would must might got here there
    now changed set updated as it use try again below above btw please used you'll i'm we're i've i'd and
    still currently para de du pour von voor do da f\xc3\xbcr""".split()
)
_CHANGES = rb"(?i)\b(?:chang|re?set|set|updat|rotat|switch|default|ma[dk]e|bump)"
_MOST_WORDS = 16


def told(data: bytes, start: int, end: int) -> Spans:
    """After a word for a password."""
    before = data[max(0, start - 1) : start]
    if before in (b"-", b"_", b".") or before.isalnum():
        return assignments.spaced(data, start, end)
    return list(_after(data, start, end, is_password=True)) or assignments.spaced(data, start, end)


def said(data: bytes, start: int, end: int) -> Spans:
    """After "token", "secret" or "key", which are said of much else."""
    before = data[max(0, start - 24) : start].lower()
    if data[start:end].lower() == b"key" and re.search(
        rb"(?:public|primary|foreign|cache|sort|partition|idempotency|object|host|unique|duplicate|gpg|s3) $", before
    ):
        return ()
    is_sure = re.search(rb"(?:api|secret|access|auth|bot|client|my|wifi|license) $", before) or data[start] in b"pP"
    return [span for span in _after(data, start, end, is_password=False) if is_sure or _is_long(data[slice(*span)])]


def before(data: bytes, start: int, end: int) -> Spans:
    """`VALUE is the password`, and `use VALUE as my token`."""
    word = re.compile(rb"""(?<![^\s(])["'`*]*([^\s"'`]{6,100}?)["'`*]* $""").search(data, max(0, start - 110), start)
    noun = re.compile(rb"(?i)(?: \S+){1,4}? (?:(password|pass\w+|pw)|token|secret|api key)\b(?: (\w+))?").match(
        data, end, end + JUDGED
    )
    if not word or not noun or (noun[2] and noun[2].lower() not in _GOES_ON | {b"when", b"if", b"but", b"so"}):
        return
    if re.search(rb" (?:of|for|with|that|in|to|where|which|and) ", noun[0]):
        return
    if values.grade(word[1]) >= MIXED and is_candidate(word[1]) and (noun[1] or _is_long(word[1])):
        yield word.span(1)


def pin(data: bytes, start: int, end: int) -> Spans:
    link = rb"""(?: code| number)?(?:(?: (?:for|of|on|to)(?: [A-Za-z']+){1,4})?(?: is| was| to|["']? ?[:=]))?"""
    found = re.compile(link + rb"""(?: now| still)? ?["']?([0-9]{4,8})\b(?![.-]\d)""").match(data, end, end + JUDGED)
    return (
        [found.span(1)]
        if found
        else [*assignments.named(data, start, end), *_after(data, start, end, is_password=True)]
    )


def _after(data: bytes, start: int, end: int, *, is_password: bool) -> Spans:
    line = data[end : end + JUDGED].partition(b"\n")[0]
    if not is_password and not re.search(
        rb"[A-Za-z]\d|\d[A-Za-z]|[A-Z][a-z]?[A-Z][a-z]?[A-Z]|\w[!@#%]|[a-z]{16}", line
    ):
        return
    words = list(re.finditer(rb"\S+", line))[:_MOST_WORDS]
    linked, closed, previous = True, False, b""
    if words and words[0].start() == 0:  # punctuation, or the 's of "password's"
        words.pop(0)
    for place, word in enumerate(words):
        if linked and (span := _value(data, end + word.start(), is_password, beside=not place)):
            yield span
            return
        plain = word[0].lower().strip(b",*()")
        if not place and plain.rstrip(b":") not in _GOES_ON and not word[0].startswith(b"("):
            return
        is_pronoun = plain in (b"it's", b"use", b"try") or previous in (b"it", b"one")
        changes = plain in (b"to", b"now") and re.search(_CHANGES, data[max(0, start - 40) : end + word.start()])
        if changes or is_pronoun or (not closed and (plain in _LINKS or plain.endswith(b":"))):
            linked = bool(changes) or plain in _LINKS or plain.endswith(b":") or plain in (b"use", b"try")
        elif not (linked and plain in _FILLERS):
            linked, closed = False, closed or (linked and place > 0) or plain.endswith((b".", b";"))
        previous = plain


def _value(data: bytes, at: int, is_password: bool, *, beside: bool) -> Span | None:
    if quoted := values.quoted_at(data, at):
        is_code = data[at] == ord("`") or beside or not is_password
        for span in values.string_secret(data, at, MIXED if is_code else WORDS):
            if not is_code or is_candidate(data[span[0] : quoted[1]]):
                return span
        return None
    found = re.compile(rb"""\*{0,2}((?:(?!\\n|</|\xe2\x80|\xe3\x80)[^\s"`])++)""").match(data, at, at + 4 * JUDGED)
    if not found:
        return None
    value = found[1].rstrip(b".,;:)?'").removesuffix(b"**")
    rank, span = values.grade(value[:JUDGED]), (found.start(1), found.start(1) + len(value))
    if rank >= MIXED:
        return span if is_candidate(value) and not value.startswith((b"(", b"{", b"[", b"<")) else None
    ends = re.compile(rb"[.,;!)]|[ \t\r]*(?:\n|$)| (?:and|but|so|if|now|for)\b").match(data, span[1])
    if not is_password or not ends or len(value) < 6 or not rank:
        return None
    is_phrase = re.fullmatch(rb"[a-z]{3,}(?:-[a-z]{3,}){2,}", value) and not re.search(
        rb"-(?:the|and|for|not)-|ed$", value
    )
    return span if (rank == NUMBERED and is_candidate(value)) or (is_phrase and not beside) else None


def account(data: bytes, start: int, end: int) -> Spans:
    """`admin / VALUE` or `admin:VALUE`, soon after a word for a login."""
    pair = re.compile(
        rb""":?(?: [\w'-]+:?){0,5}? ["'`]?[\w.@-]{2,40}["'`]?(?: / |[:/]| and )["'`]?([^\s"'`/]{6,100}+)(?!/)"""
    )
    if found := pair.match(data, end, end + JUDGED):
        value = found[1].rstrip(b".,;:)")
        is_sure = b" / " in found[0] or values.looks_generated(value) or b":" in found[0]
        if is_sure and values.grade(value) >= MIXED and is_candidate(value):
            yield found.start(1), found.start(1) + len(value)


def _is_long(value: bytes) -> bool:
    return len(value) >= 8 and values.looks_generated(value)


def named_or_told(data: bytes, start: int, end: int) -> Spans:
    """`creds: admin / VALUE` and `password: it is VALUE` start as assignments do."""
    if spans := list(assignments.named(data, start, end)):
        return spans
    if data[end : end + 2] != b": " or data[start - 1 : start] != b" ":
        return ()
    noun = data[start:end].lower()
    if noun in (b"creds", b"credentials"):
        return account(data, start, end)
    return (
        _after(data, start, end, is_password=True) if noun == b"password" and data[end + 2 : end + 4] == b"it" else ()
    )
