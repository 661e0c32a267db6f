"""The way in to a home: run a function on a current `View` of it."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from tiers.home.location import Home
from tiers.home.settings import load_settings
from tiers.index.lifecycle import Index
from tiers.index.store import Damaged, Unwritable, guarded
from tiers.rails.chats import Audience
from tiers.rails.errors import RecallError
from tiers.view import Filters, View

T = TypeVar("T")

_EVERYTHING = Filters()


class Reader:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.index = Index(home)
        self.patience: float | None = None  # seconds to wait for the index; None waits for all of it
        self.progress: Callable[[int, int], None] | None = None
        self.variables: Mapping[str, str] = os.environ  # where HERMES_SESSION_* says who asks
        self._busy = threading.RLock()

    def read(self, use: Callable[[View], T], filters: Filters = _EVERYTHING, *, with_own: bool = False) -> T:
        """`use` runs again if it met damage, or a file that had changed. `with_own` keeps the asking session."""
        settings = load_settings(self.home)
        audience = Audience.of(self.variables, settings)
        if with_own:
            audience = audience._replace(session="")
        patience, retry_stale = self.patience, True
        with self._busy:
            for attempt in range(4):
                try:
                    self.index.refresh(patience, self.progress)
                    with guarded():
                        view = View(self.home, settings, audience, filters, self.index.store)
                        if not self.index.whole:
                            view.index_whole = False
                            view.warn("the index is still being built, newest first; older history may be missing")
                        result = use(view)
                except (Damaged, Unwritable) as error:
                    if attempt == 3:
                        raise RecallError(f"the index cannot be read, even rebuilt: {error}") from error
                    self.index.recover(error)
                    continue
                finally:
                    self.index.release()
                if not (view.stale and retry_stale and self.index.whole and attempt < 3):
                    break
                self.index.watch.distrust()
                patience, retry_stale = patience and patience / 4, False
        return result
