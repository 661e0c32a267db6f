"""The way in to a home: run a function on a current `View` of it."""

import threading
from collections.abc import Callable
from typing import TypeVar

from tiers.home.location import Home
from tiers.home.settings import load_settings
from tiers.index.lifecycle import Index
from tiers.index.store import Damaged, Unwritable, guarded
from tiers.notices import Kind
from tiers.rails.chats import Asker, Audience
from tiers.rails.errors import RecallError
from tiers.scope import Filters
from tiers.view import View

T = TypeVar("T")


class Reader:
    def __init__(self, home: Home, progress: Callable[[int, int], None] | None = None) -> None:
        self.home, self.progress = home, progress
        self.index = Index(home)
        self._busy = threading.RLock()

    def read(
        self,
        use: Callable[[View], T],
        asker: Asker = Asker(),
        filters: Filters = Filters(),
        patience: float | None = None,
    ) -> T:
        """`use` runs again if it met damage, or a file that had changed. `patience` bounds the wait for the index."""
        settings = load_settings(self.home)
        audience, retry_stale = Audience.of(asker, settings), True
        with self._busy:
            for attempt in range(4):
                try:
                    self.index.refresh(patience, self.progress)
                    with guarded():
                        view = View(self.home, settings, audience, filters, self.index.store)
                        if not self.index.whole:
                            view.log.note(Kind.INDEX_BUILDING)
                        result = use(view)
                except (Damaged, Unwritable) as error:
                    if attempt == 3:
                        raise RecallError(f"the index cannot be read, even rebuilt: {error}") from error
                    self.index.recover(error)
                    continue
                finally:
                    self.index.release()
                if not (view.log.stale and retry_stale and self.index.whole and attempt < 3):
                    break
                self.index.watch.distrust()
                patience, retry_stale = patience and patience / 4, False
        return result
