"""An index for one process alone, in a temporary folder, when the home cannot take one."""

import contextlib
import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from tiers.home.location import Home
from tiers.index.catalog.database import FILE
from tiers.index.schema import key_of
from tiers.index.segments import shred

_PREFIX = "recall-index-"


def new_folder(home: Home) -> Path:
    return Path(tempfile.mkdtemp(prefix=_prefix(home)))


def shred_folders(home: Home, forgotten: Collection[str], keep: Path | None) -> None:
    """Those of killed processes and of running ones. One that does not name its home is known by the ids in it."""
    for root in {tempfile.gettempdir(), "/tmp", "/var/tmp"}:
        for folder in Path(root).glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError):
                mine = not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()
                ours = folder.name.startswith(_prefix(home)) or ("." not in folder.name and _names(folder, forgotten))
                if mine and ours and folder != keep:
                    shred(folder)


def _prefix(home: Home) -> str:
    return f"{_PREFIX}{key_of(str(home.path)):x}."


def _names(folder: Path, forgotten: Collection[str]) -> bool:
    catalogs = (path.read_bytes() for path in folder.glob(f"{FILE}*"))
    return any(one.encode() in data for data in catalogs for one in forgotten)
