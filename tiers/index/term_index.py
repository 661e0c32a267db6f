"""Queries on one Tantivy shelf, built from terms so that no text is ever parsed as syntax."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import tantivy
from tantivy import Occur, Query

# A score is a 32-bit float, which adds up this many powers of two exactly.
MAX_MARKS = 24
_FEW_KEYS = 16


class TermIndex:
    def __init__(self, index: tantivy.Index) -> None:
        self.searcher = index.searcher()
        self.schema = index.schema
        self.size = self.searcher.num_docs

    @cached_property
    def has_cron(self) -> bool:
        return bool(self.searcher.doc_freq("cron", True))

    def holding(self, term: str) -> int:
        return min(self.size, self.searcher.doc_freq("text", term))

    def phrase(self, terms: Sequence[str]) -> Query:
        if len(terms) == 1:
            return Query.term_query(self.schema, "text", terms[0], "freq")
        return Query.phrase_query(self.schema, "text", list(terms))

    def any_of(self, terms: Sequence[str]) -> Query:
        return Query.boolean_query([(Occur.Should, self.phrase([term])) for term in terms])

    def all_of(self, terms: Sequence[str]) -> Query:
        return Query.boolean_query([(Occur.Must, self.phrase([term])) for term in terms])

    def near(self, term: str) -> Query:
        return Query.fuzzy_term_query(self.schema, "text", term, 1)

    def marks(self, phrases: Sequence[Sequence[str]]) -> Query:
        """A query whose score has bit n set where phrase n occurs."""
        return Query.boolean_query(
            [
                (Occur.Should, Query.const_score_query(self.phrase(phrase), float(1 << bit)))
                for bit, phrase in enumerate(phrases[:MAX_MARKS])
            ]
        )

    def narrowed(
        self,
        query: Query,
        only: Collection[int] | None,
        without: Collection[int] = (),
        cron: bool | None = None,
    ) -> Query:
        """The same scores, for fewer documents."""
        clauses = [(Occur.Must, query)]
        if only is not None:
            clauses.append((Occur.Must, Query.const_score_query(self._keys(only), 0.0)))
        if without:
            clauses.append((Occur.MustNot, self._keys(without)))
        if cron or (cron is False and self.has_cron):
            runs = Query.const_score_query(Query.term_query(self.schema, "cron", True, "basic"), 0.0)
            clauses.append((Occur.Must if cron else Occur.MustNot, runs))
        return Query.boolean_query(clauses) if len(clauses) > 1 else query

    def best(self, query: Query, limit: int) -> dict[int, float]:
        """Keys and their best scores, best first."""
        found: dict[int, float] = {}
        for score, key in zip(*self.find(query, limit, "key"), strict=True):
            found.setdefault(key, score)
        return found

    def find(self, query: Query, limit: int, *fields: str, newest: bool | None = None) -> list[list[Any]]:
        """Columns: the scores, then each of `fields`. By score, or else by time."""
        order = tantivy.Order.Desc if newest in (True, None) else tantivy.Order.Asc
        by = None if newest is None else "time"
        hits = self.searcher.search(query, max(1, limit), count=False, order_by_field=by, order=order).hits
        addresses = [address for _, address in hits]
        return [
            [score for score, _ in hits],
            *(self.searcher.fast_field_values(f, addresses) for f in fields),
        ]

    def _keys(self, keys: Collection[int]) -> Query:
        if len(keys) <= _FEW_KEYS:  # a set query first marks its documents in a table as large as the shelf
            return Query.boolean_query([(Occur.Should, Query.term_query(self.schema, "key", k, "basic")) for k in keys])
        return Query.term_set_query(self.schema, "key", list(keys))
