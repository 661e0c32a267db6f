"""The order in which files are indexed: newest first, told without opening any transcript."""

import contextlib
import re
import time
from collections.abc import Sequence

from tiers.home.location import Home
from tiers.index.rows import FileJob
from tiers.rails import door

_FEW = 100  # files; so many are indexed in a moment, whatever their order
_RECENT_DAYS = 90  # whose episodes are read
_ID_LENGTH = 36  # a subagent's name starts with its parent's id
_DATE = r"20(?<![0-9a-f]20)(\d\d)-?([01]\d)-?([0-3]\d)(?![0-9a-f])"


def newest_first(home: Home, files: Sequence[FileJob]) -> list[FileJob]:
    """By the date in the name, else by the conversation's latest episode, else by the file's own time.

    That time says least: a sync copies the newest conversation first, so its file is the oldest.
    """
    days, latest = _episode_days(home) if len(files) > _FEW else ({}, "9")

    def newness(file: FileJob) -> tuple[str, float]:
        day = _day_in(file.source) or days.get(_id_in(file.source.partition("/")[2].rpartition(".")[0]))
        return day or min(latest, time.strftime("%Y%m%d", time.localtime(file.modified))), file.modified

    return sorted(files, key=newness, reverse=True)


def _episode_days(home: Home) -> tuple[dict[str, str], str]:
    """Each recent conversation's last day, and the latest day that any other can have had."""
    dated = sorted((day, name) for name in door.names(home, "episodes") if (day := _day_in(name)))
    days: dict[str, str] = {}
    for day, name in dated[-_RECENT_DAYS:]:
        with contextlib.suppress(OSError):
            sessions = re.findall(r"\nsession: (\S+)", door.read_note(home, f"episodes/{name}")[0])
            days |= dict.fromkeys(map(_id_in, sessions), day)
    return days, dated[-_RECENT_DAYS - 1][0] if len(dated) > _RECENT_DAYS else "9"


def _id_in(name: str) -> str:
    return name[:_ID_LENGTH]


def _day_in(name: str) -> str:
    return "20" + "".join(named.groups()) if (named := re.search(_DATE, name)) else ""
