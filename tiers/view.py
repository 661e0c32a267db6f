"""The home as one caller may see it, for the length of one question."""

from functools import cached_property

from tantivy import Occur

from tiers.home import forgotten
from tiers.home.location import Home, is_bare
from tiers.home.settings import Settings
from tiers.index import facets, schema
from tiers.index.catalog.reader import Catalog
from tiers.index.catalog.values import Conversation
from tiers.index.store import Store
from tiers.index.term_index import TermIndex, only
from tiers.l0_hot import Hot, read_hot
from tiers.notices import Kind, Notice, ReadLog
from tiers.rails import door
from tiers.scope import Scope

_LISTED_PROBLEMS = 8


class View:
    """It only joins its pieces: the scope says what may be seen, and the catalog and the collections keep to it."""

    def __init__(self, home: Home, settings: Settings, scope: Scope, store: Store) -> None:
        self.home, self.settings, self.scope = home, settings, scope
        self.audience, self.filters = scope
        self.catalog = Catalog(store.database, scope, settings)
        self.log = ReadLog()
        self._indexes = store.indexes

    @cached_property
    def hot(self) -> Hot:
        """A chat sees no hot memory, not even its themes: it is about the owner."""
        return Hot([], (), {}, []) if self.audience.chat else read_hot(self.home)

    @cached_property
    def passages(self) -> TermIndex:
        return self._scoped(TermIndex(self._indexes[schema.PASSAGES]))

    @cached_property
    def chunks(self) -> TermIndex:
        return self._scoped(TermIndex(self._indexes[schema.CHUNKS], spans_time=True))

    @cached_property
    def blocks(self) -> TermIndex:
        """A block's conversation is known only to the catalog, which checks each block that is found here."""
        index = TermIndex(self._indexes[schema.BLOCKS])
        if self.audience.chat or self.filters.tag or self.filters.file:
            index.keep_to(self.catalog.episode_keys(), index.size)
        elif self.filters.span:
            index.scope = index.during(self.filters.span)
        return index

    def note_shown(self, conversation: Conversation | None) -> None:
        if conversation and conversation.untyped:
            self.log.note(Kind.UNTYPED_CHAT, conversation.platform)

    def unchanged(self, source: str) -> bool:
        same = self.catalog.signature(source) == (door.signature(self.home, source) or 0)
        self.log.stale |= not same
        return same

    def notices(self) -> list[Notice]:
        problems = self.catalog.problems()
        listed = [Notice(Kind.FILE_PROBLEM, (text,)) for text in (*self.hot.warnings, *problems[:_LISTED_PROBLEMS])]
        if len(problems) > _LISTED_PROBLEMS:
            listed.append(Notice(Kind.MORE_PROBLEMS, (len(problems) - _LISTED_PROBLEMS,)))
        if self.audience.chat:
            return [*self.log.notices, Notice(Kind.CHAT_ONLY)]
        return [*map(self._with_cause, self.log.notices), *listed]

    def _with_cause(self, notice: Notice) -> Notice:
        """Setup is no help to a home that is empty for one of these reasons."""
        if notice.kind not in (Kind.NO_HISTORY, Kind.UNFOLLOWED):
            return notice
        if is_bare(self.home):
            return Notice(Kind.NO_HOME, (self.home.path,))
        gone = forgotten.sessions(self.home)
        return Notice(Kind.FORGOTTEN, (len(gone), self.home.path)) if gone else notice

    @cached_property
    def _facets(self) -> list[list[str]]:
        mixed = list(map(facets.of_session, self.catalog.mixed_sessions()))
        return [[*wanted, *mixed] for wanted in facets.wanted(self.scope)]

    def _scoped(self, index: TermIndex) -> TermIndex:
        if self.filters.span:
            index.scope += index.during(self.filters.span)
        if self.filters.tag or self.filters.file:
            # Both come after a conversation's first turns are indexed, so neither can be a facet.
            chunks = self._indexes[schema.CHUNKS].searcher().num_docs
            index.keep_to(self.catalog.keys_in_scope(None, episodes=False), chunks)
            return index
        index.scope += [only(index.among(schema.FACETS, wanted)) for wanted in self._facets]
        if unwanted := facets.unwanted(self.scope):
            index.scope.append((Occur.MustNot, index.among(schema.FACETS, unwanted)))
        return index
