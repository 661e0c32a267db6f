"""Counting a memory provider's prefetch, for a host that wants its rows beside recall's."""

import os

from counter import writer
from tiers.home.location import find_home
from tiers.rails.errors import RecallError


def record_prefetch(
    prompt: str,
    *,
    provider: str | None = None,
    count: int | None = None,
    injected: str = "",
    platform: str = "",
    home: str | os.PathLike[str] | None = None,
    profile: str | None = None,
) -> bool:
    """Record one turn's prefetch. True if a row was written; it never raises for a home that cannot be.

    `count` is the provider's own figure; without one, the bullets in `injected` are counted. No provider is
    recorded as `none`, 0. A trivial prompt is recorded as skipped. An agent without memory gets no row.
    """
    try:
        found = find_home(home, profile)
    except RecallError:
        return False
    return writer.record_prefetch(
        found.path, found.agent, prompt, provider=provider, count=count, injected=injected, platform=platform
    )
