"""Logs that are on this machine, and that recall has not been told to follow."""

from collections.abc import Mapping
from pathlib import Path

from tiers.home.settings import Settings
from tiers.sources.registry import PLATFORMS, source_for


def unfollowed(user_home: Path, environ: Mapping[str, str], settings: Settings | None = None) -> list[tuple[str, Path]]:
    """The places where an agent has logs, other than those that `settings` follows."""
    followed = [(each.platform, each.path.resolve()) for each in (settings.sources if settings else ())]
    found = []
    for source in map(source_for, PLATFORMS):
        for place in source.places(user_home, environ):
            covered = any(name == source.PLATFORM and place.resolve().is_relative_to(root) for name, root in followed)
            if not covered and next(source.logs(place), None):
                found.append((source.PLATFORM, place))
    return found


def in_words(places: list[tuple[str, Path]]) -> str:
    return ", ".join(f"{platform} in {path}" for platform, path in places)
