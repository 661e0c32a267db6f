"""Text to index terms, the same way for what is stored and what is asked.

Text is split on ASCII punctuation as bytes, and each distinct piece is analysed once and remembered.
That is several times quicker than stemming every occurrence, even in Rust.
"""

import functools
import re
import unicodedata

import tantivy

MAX_TERM = 64  # a SHA-256 in hex

_REMEMBERED = 200_000
_SIGNS = b"+#%"  # they tell C++ and C# from C, and 75% from 75
_SEPARATORS = bytes(b if b > 127 or chr(b).isalnum() or b in _SIGNS else 32 for b in range(256))
# Scripts written without spaces, or with particles attached: Thai, kana, Han and Hangul.
_UNSPACED = "([\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0002ffff]+)"
_HUMPS = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"

# Forms that a stemmer cannot join to their base.
_IRREGULAR = {
    form: forms[0]
    for forms in map(
        str.split,
        """begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,child children,
        choose chose chosen,come came,draw drew drawn,drink drank,drive drove driven,eat ate eaten,fall fell fallen,
        feel felt,fight fought,find found,fly flew flown,forget forgot forgotten,freeze froze frozen,give gave given,
        go went gone goes,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,keep kept,know knew known,
        lose lost,make made,meet met,pay paid,ride rode ridden,run ran,see saw seen,sell sold,send sent,
        shoot shot,sing sang sung,sleep slept,speak spoke spoken,spend spent,steal stole stolen,swim swam,
        take took taken,teach taught,tell told,think thought,throw threw thrown,wear wore worn,
        write wrote written""".split(","),
    )
    for form in forms[1:]
}


class _Memory(dict[bytes, str]):
    """Each piece's terms, and beside them its extra terms: camelCase parts, signed forms, lone characters."""

    def __init__(self) -> None:
        self.extras: dict[bytes, str] = {}

    def __missing__(self, piece: bytes) -> str:
        terms, extras = _analyse(piece.decode())
        if extras:
            self.extras[piece] = " ".join(extras)
        joined = self[piece] = " ".join(terms)
        return joined


_memory = _Memory()


def terms(text: str) -> list[str]:
    """The text's terms, in order."""
    return " ".join(map(_current().__getitem__, _pieces(text))).split()


def extra_terms(text: str) -> list[str]:
    return [term for piece in _pieces(text) for term in _analyse(piece.decode())[1]]


def indexed(text: str) -> str:
    """The terms in order, then the extra ones, which so never break a phrase."""
    memory, pieces = _current(), _pieces(text)
    body = " ".join(map(memory.__getitem__, pieces))
    extras = sorted(map(memory.extras.__getitem__, memory.extras.keys() & pieces))
    return f"{body} {' '.join(extras)}" if extras else body


def present(text: str) -> list[str]:
    """What `indexed` gives, in no order, and with work only for each distinct piece."""
    memory, pieces = _current(), set(_pieces(text))
    found = [*map(memory.__getitem__, pieces), *map(memory.extras.__getitem__, memory.extras.keys() & pieces)]
    return " ".join(found).split()


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool(re.match(_UNSPACED, term))


def folded(text: str) -> str:
    """Lower case, without accents: what someone retyping the text would get right."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKD", text.casefold())
    marks = dict.fromkeys(map(ord, filter(unicodedata.combining, set(plain))))
    return plain.translate(marks) if marks else plain


def _current() -> _Memory:
    global _memory
    if len(_memory) > _REMEMBERED:
        _memory = _Memory()
    return _memory


def _pieces(text: str) -> list[bytes]:
    return text.encode("utf-8", "replace").translate(_SEPARATORS).split()


def _analyse(piece: str) -> tuple[list[str], list[str]]:
    if piece.isascii():
        return _stems(piece, "english"), _extras(piece)
    found: list[str] = []
    extras: list[str] = []
    for number, run in enumerate(re.split(_UNSPACED, unicodedata.normalize("NFKC", piece))):
        if number % 2:
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
            extras += run if len(run) > 1 else ""
        elif run:
            found += _stems(run, "russian" if re.search("[а-яА-Я]", run) else "english")
            extras += _extras(run) if run.isascii() else []
    return found, extras


def _stems(text: str, language: str) -> list[str]:
    return _analyzer(language).analyze(_IRREGULAR.get(text.lower(), text))


def _extras(piece: str) -> list[str]:
    if len(piece) > MAX_TERM:
        return []
    if not piece.isalnum():
        return re.findall(r"^(?:[a-z]+(?:\+\+|#)|[0-9]+%)", piece.lower())
    if piece.isalpha() and (piece[1:].islower() or piece.isupper()):
        return []
    parts = re.findall(_HUMPS, piece)
    # A hash or a key breaks into many tiny parts, none of which anyone asks for.
    return _stems(" ".join(parts), "english") if 1 < len(parts) <= max(2, len(piece) // 3) else []


@functools.cache
def _analyzer(language: str) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (
        tantivy.Filter.remove_long(MAX_TERM + 1),
        tantivy.Filter.lowercase(),
        tantivy.Filter.ascii_fold(),
        tantivy.Filter.stemmer(language),
    ):
        builder = builder.filter(step)
    return builder.build()
