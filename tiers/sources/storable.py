"""Messages as recall stores them: only what was said and done, with secrets masked."""

import json
from collections.abc import Iterable
from typing import Any

from tiers.rails.masks import inert
from tiers.rails.secrets import MASK, distinctive_secrets, mask_secrets, names_secret
from tiers.sources.cleaning import own_messages
from tiers.sources.model import Message
from tiers.sources.records import embedded


def storable(messages: Iterable[Message]) -> list[Message]:
    """A secret that the user gave is masked wherever that exchange repeats it."""
    kept, known = [], list[str]()
    for message in own_messages(messages):
        if message.role == "user":
            known = distinctive_secrets(message.content)
        calls = tuple(call._replace(arguments=_masked(call.arguments, known)) for call in message.calls if call.name)
        if calls or message.content.strip() or message.role == "tool":
            kept.append(message._replace(content=_masked(message.content, known), calls=calls))
    return kept


def _masked(value: Any, known: list[str], key: str = "", unpack: int = 2) -> Any:
    """JSON is masked string by string, so that it stays JSON and escapes cannot hide a secret."""
    if isinstance(value, dict):
        return {mask_secrets(name): _masked(child, known, name, unpack) for name, child in value.items()}
    if isinstance(value, list):
        return [_masked(child, known, key, unpack) for child in value]
    if value and not isinstance(value, bool) and key and names_secret(key):
        return MASK
    if not isinstance(value, str):
        return value
    # The content of a written file is not repacked: `extract` gives back its very bytes.
    if unpack and key != "content" and (inner := embedded(value)) is not value:
        masked = _masked(inner, known, "", unpack - 1)
        return value if masked == inner else _packed(masked)
    masked = mask_secrets(value, known)
    plain = inert(masked)
    # Colour codes can hide a key from the masks. Only then are they dropped.
    return masked if plain is masked or (again := mask_secrets(plain)) == plain else again


def _packed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
