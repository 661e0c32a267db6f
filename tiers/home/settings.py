"""`recall.toml`."""

from typing import Any, NamedTuple

from tiers.home.location import Home
from tiers.rails import door
from tiers.rails.errors import RecallError

FILE = "recall.toml"


class Settings(NamedTuple):
    confident: float = 0.7
    plateau: float = 0.1
    owners: tuple[str, ...] = ()
    direct_platforms: tuple[str, ...] = ()
    prefetch: bool = False
    model_summaries: bool = True
    semantic: bool = True
    semantic_model: str = ""


def load_settings(home: Home) -> Settings:
    text = door.read_own(home, FILE)
    if not text:
        return Settings()
    import tomllib

    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RecallError(f"{home.path / FILE} is not valid TOML: {error}") from None
    return Settings(**{key: _checked(key, value) for key, value in table.items()})


def _checked(key: str, value: Any) -> Any:
    default = Settings._field_defaults.get(key)
    if default is None:
        raise RecallError(f"{FILE}: unknown setting {key!r}; the settings are {', '.join(Settings._fields)}")
    if isinstance(default, tuple):
        if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            expected = "a list of quoted strings"
        elif key == "owners" and not all(":" in item for item in value):
            expected = 'a list of quoted PLATFORM:ID, such as "telegram:12345"'
        else:
            return tuple(item.strip() for item in value)
    elif isinstance(default, float):
        if type(value) in (int, float) and 0 <= value <= 1 and (value or key != "confident"):
            return float(value)
        expected = "a number above 0, up to 1" if key == "confident" else "a number from 0 to 1"
    elif type(value) is type(default):
        return value
    else:
        expected = "true or false" if isinstance(default, bool) else "a quoted string"
    raise RecallError(f"{FILE}: {key} must be {expected}")
