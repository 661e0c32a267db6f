"""A value without quotes: where it ends, and whether it is data at all.

Code must survive, since captured text is stored masked and `extract` gives it back.
"""

import re
from typing import NamedTuple

from tiers.rails.finders import values
from tiers.rails.finders.values import JUDGED, MASKED, MIXED, NUMBERED, WORDS, Spans


class Setting(NamedTuple):
    """How the name before a value is written."""

    opens_line: bool = False  # as in a settings file, where only white space ends the value
    shell: bool = False  # `NAME=value` or an option, where a word is never a variable
    in_list: bool = False  # of a URL's parameters or a connection string's


_NEXT_SETTING = (
    rb"(?i:user|username|uid|server|host|port|database|db|data|initial|encrypt|trust|ssl|persist|integrated|connect"
    rb"|pool|timeout|multiple|driver|app|endpoint|grant|client|scope|redirect|remember|email|login|path|domain|expires"
    rb"|max|secure|httponly|samesite|charset|page|format|export)[A-Za-z_ -]{0,24}="
)
_ON_ITS_LINE = rb"(?:(?![;&,]%s|&&|\\[nr](?:\\n)?\w+ ?[=:]|</\w+>)\S)++" % _NEXT_SETTING
_CHARACTER = rb"""[^\s"'`\\]|["'`](?=[\w!@#$%^*(])|\\(?![nrt"'\\\s]|$)"""
_AMID_TEXT = rb"(?:(?![;&,]%s|&&|</\w|,[\w-]+[=:])(?:%s))++" % (_NEXT_SETTING, _CHARACTER)
_IN_LIST = rb"(?:(?![;&][\w .-]{1,32}=|&amp;|</\w)(?:%s))++" % _CHARACTER
_CALLED = rb"[&*!@]*(?:[A-Z]+-)?[A-Za-z_$][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*+)*+(?:!|\?\.)?[(\[<{]"
_ATTRIBUTE = rb"[&*!@]*[A-Za-z_$][\w$]*+(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*+)++[!?]?"
_CLOSERS = {40: b")", 91: b"]", 123: b"}", 60: b">"}


def secret_at(data: bytes, at: int, least: int, setting: Setting) -> Spans:
    """A value with quotes or without."""
    if values.quoted_at(data, at, 8):
        return values.string_secret(data, at, least)
    pattern = re.compile(_IN_LIST if setting.in_list else _ON_ITS_LINE if setting.opens_line else _AMID_TEXT)
    found = pattern.match(data, at, at + JUDGED)
    if not found:
        return ()
    value = _trimmed(found[0], setting)
    rest = data[at + len(value) : at + JUDGED + 40].partition(b"\n")[0].rstrip()
    if not _is_secret(value, rest, least, setting):
        return _passphrase(data, at, value + rest) if least == WORDS and setting.opens_line else ()
    if len(found[0]) == JUDGED:
        value = _trimmed((pattern.match(data, at) or found)[0], setting)
    elif least == WORDS and setting.opens_line and (phrase := _passphrase(data, at, value + rest)):
        return phrase
    return [(at, at + len(value))]


def _trimmed(value: bytes, setting: Setting) -> bytes:
    """Without the punctuation of the sentence or the code around it."""
    if setting.opens_line and setting.shell:
        return value.rstrip(b";,\\")
    end = len(value.rstrip(b".,;:)]}\"'`\\"))
    while value[end : end + 1] in (b")", b"]", b"}") and _is_open(value[max(0, end - JUDGED) : end], value[end]):
        end += 1
    return value[:end].removesuffix(b"**")


def _is_open(text: bytes, closer: int) -> bool:
    return text.count(b"([{"[b")]}".index(closer)]) > text.count(closer)


def _is_secret(value: bytes, rest: bytes, least: int, setting: Setting) -> bool:
    if value.startswith(MASKED):
        # An earlier release masked such a value only up to its punctuation.
        tail = re.match(rb"""["'`;&\\](\w{3,})""", value[len(MASKED) :])
        return bool(tail and (setting.opens_line or values.grade(tail[1]) >= NUMBERED))
    rank = values.grade(value + b"..." * rest.startswith(b"..."))
    if rank < least or (least >= MIXED and len(value) < values.SHORTEST_TOKEN) or _is_code(value, rest, setting):
        return False
    if rank > NUMBERED:
        return setting.shell or not values.is_variable(value)
    if value.isdigit():
        return len(value) >= 4 and not re.match(rb" +[a-z(*/+-]", rest)
    if setting.shell:
        return not re.fullmatch(rb"[A-Z_0-9]*_[A-Z_0-9]*|-.*|[A-Z]*(?:PASS|SECRET|TOKEN|KEY)[A-Z]*", value)
    return _is_word_of_data(value, rest, setting) if rank == WORDS else not re.match(rb"[A-Za-z_]\w*$", value)


def _is_word_of_data(value: bytes, rest: bytes, setting: Setting) -> bool:
    """`password: sunshine` is; a variable, a type or the first word of a sentence is not."""
    if values.is_label(value) or not re.fullmatch(rb"[A-Za-z\x80-\xff]?[a-z\x80-\xff]+(?:-[a-z]+)*", value):
        return False
    return setting.in_list or bool(re.fullmatch(rb"""\s*|\s+#.*|["'`]|\\n.*| \w+=\S.*""", rest))


def _is_code(value: bytes, rest: bytes, setting: Setting) -> bool:
    if re.fullmatch(rb"[&*!@-]+[A-Za-z_]+|[A-Za-z_]+[!?*]|[A-Za-z_]+=[A-Za-z_]*|/.*/[gimsuy]*|[=>|].?", value):
        return not (setting.shell and value[-1:] == b"!") and not re.fullmatch(rb"[A-Z][a-z]+!", value)
    if re.match(rb"[a-z_]+[)\]][.(\[][a-z_]{3}|(?:self|this)\.|[a-z]{1,2}[+-]\d[;})]", value):
        return True
    if re.fullmatch(_ATTRIBUTE, value):
        return _is_attribute(value, setting)
    opening = re.match(_CALLED + rb"|[!&*]*[(\[{<]", value)
    if not opening:
        return bool(re.match(rb"""[a-z]{1,2}["']|[A-Za-z_.]+(?:[|+*,]|\?\?|[=!]==?)[A-Za-z_.'"|]+$""", value))
    inside = value[opening.end() :]
    if re.match(rb"""[bf]?["'`]|\w+=.""", inside) or (
        re.search(rb"""["'`_]|[a-z]\.[a-z]""", value) and not values.looks_generated(inside)
    ):
        return True
    closed = (inside + rest).rfind(_CLOSERS[opening[0][-1]])
    if 0 <= closed < len(inside) - 1 and inside[closed + 1 : closed + 2].isalnum():
        return False
    if closed >= 0 or not inside or rest[:1] == b",":
        return not any(map(values.looks_generated, re.findall(rb"[A-Za-z0-9]+", value)))
    return values.grade(re.sub(rb"[(\[{<]", b"", value)) < MIXED


def _is_attribute(value: bytes, setting: Setting) -> bool:
    """`user1.password` is one, but names seldom have as many digits as `summer2024.x7`."""
    parts = value.split(b".")
    mixed = [part for part in parts if values.grade(part) >= MIXED]
    if any(map(values.looks_generated, mixed)) or len(mixed) > 1:
        return False
    return not (mixed and (setting.shell or (mixed[0] is parts[0] and re.search(rb"\d\d", mixed[0]))))


def _passphrase(data: bytes, at: int, line: bytes) -> Spans:
    """Several words that fill the rest of a line in a settings file."""
    found = re.fullmatch(rb"([a-z0-9]{2,}(?: [a-z0-9]{2,}){2,23})(?:\s+#.*)?", line)
    if found and values.grade(found[1]) and not re.search(rb"\b(?:is|in|or|and|as|to|of|be|else)\b", found[1]):
        return [(at, at + found.end(1))]
    return ()
