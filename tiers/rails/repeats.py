"""Rail 2 across messages: a secret that was found once is masked where it is repeated without its name."""

import re
from collections.abc import Iterable, Iterator

from tiers.rails.secrets import MASK, byte_pattern

MOST_FOLLOWED = 500  # the latest ones
_SHORTEST, _LONGEST = 6, 300  # characters
_FEW = 8  # so many are looked for one by one, which is quicker than compiling a pattern


class Followed:
    def __init__(self) -> None:
        self._secrets: dict[str, None] = {}
        self._pattern = ""

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def __iter__(self) -> Iterator[str]:
        return iter(self._secrets)

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret not in self._secrets and _is_distinctive(secret):
                self._secrets[secret], self._pattern = None, ""
                if len(self._secrets) > MOST_FOLLOWED:
                    del self._secrets[next(iter(self._secrets))]

    def masked(self, text: str) -> str:
        if len(self._secrets) <= _FEW and not any(secret in text for secret in self._secrets):
            return text
        if not self._pattern:
            longest_first = sorted(self._secrets, key=len, reverse=True)
            self._pattern = "|".join(re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", secret) for secret in longest_first)
        data, pieces, done = text.encode("utf-8", "replace"), [], 0
        for found in byte_pattern(self._pattern).finditer(data):
            start, end = found.span()
            # A short secret may happen to be a part of a longer word or hash.
            if end - start >= 10 or not (
                data[end : end + 1].isalnum() or _ends_in_word(data[max(0, start - 2) : start])
            ):
                pieces += [data[done:start], MASK.encode()]
                done = end
        return b"".join([*pieces, data[done:]]).decode("utf-8", "replace") if pieces else text


def generated_values(text: str) -> list[str]:
    """In a file of secrets, a value that looks generated is one whatever its name."""
    from tiers.rails.finders import names, values

    settings = re.finditer(
        rb"""\b([A-Za-z_]\w{0,63}+)"?[ \t]?[=:][ \t]?["']?([^\s"'\\]{8,300}+)""", text.encode("utf-8", "replace")
    )
    return [
        value.decode("utf-8", "replace")
        for name, value in (setting.groups() for setting in settings)
        if values.looks_generated(value) and not names.says_only_about(name)
    ]


def _ends_in_word(before: bytes) -> bool:
    return before[-1:].isalnum() and before[:1] not in b"-\\"


def _is_distinctive(secret: str) -> bool:
    """Whether it could not also be a word, a number or a stock example elsewhere."""
    from tiers.rails.finders import values

    if not _SHORTEST <= len(secret) <= _LONGEST or "\n" in secret or MASK in secret:
        return False
    if re.fullmatch(r"(?i)(?:test|abc|foo|user|admin|token|secret|pass(?:word)?|key)[_-]?(?:\d|123\d{0,3})", secret):
        return False
    data = secret.encode("utf-8", "replace")[: values.JUDGED]
    rank = values.grade(data)
    if rank == values.NUMBERED:
        return len(secret) >= 8 and not secret.isdigit() and not values.is_label(data)
    return rank >= values.MIXED or (rank == values.WORDS and len(secret) >= 20 and not values.is_label(data))
