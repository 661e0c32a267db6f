"""What each tier adds to one question's search. The controller decides which are read."""

from collections.abc import Iterator

from recall_skill.question.parse import Question
from recall_skill.ranking import features, weights
from recall_skill.ranking.confidence import judge
from recall_skill.ranking.order import rank
from recall_skill.search.candidate import Candidate, Ranking
from tiers import l1_l3_episodes as episodes
from tiers import l4_search as sessions
from tiers.l1_l3_episodes import Episode, EpisodeMatch
from tiers.l4_search import Match
from tiers.query import Query
from tiers.semantic.consult import by_meaning
from tiers.text import words
from tiers.text.exact import NONE
from tiers.view import View

_TAGGED = 50


class Search:
    def __init__(self, view: View, question: Question, limit: int) -> None:
        self.view, self.question, self.limit = view, question, limit
        self.query = Query(view, question.terms, question.pairs, question.parts, question.light)
        self.rankings: dict[str, Ranking] = {}
        asked = set(self.query.terms)
        self.themes = [theme for theme in view.hot.themes if asked >= set(words.terms(theme) or [""])]
        self._hot = Ranking([])
        self._episodes: dict[int, Candidate] = {}

    @property
    def only_themes(self) -> bool:
        return self.query.mask_in(" ".join(self.themes)) == self.query.everything

    def best(self) -> Ranking:
        """All that was found so far. The surest tier leads; the rest follow by how much they hold."""
        yielding = set(self._yielding())
        rankings = {store: Ranking(r.found) if store in yielding else r for store, r in self.rankings.items()}
        if not rankings:
            return Ranking([])
        leader, *others = sorted(rankings, key=lambda store: -rankings[store].confidence)
        merged = list(rankings[leader].found)
        for store in others:
            keys = {one.key for one in merged} | (self._spoken() if store == "episodes" else set())
            merged = _woven(merged, [one for one in rankings[store].found if one.key not in keys])
        return rankings[leader]._replace(found=merged)

    def read_hot(self) -> list[Candidate]:
        """L0."""
        found, span, needle = [], self.view.filters.span, self.question.needle
        for entry in self.view.hot.entries:
            mask = self.query.mask(entry.terms)
            if mask and (not span or (entry.day and span.first <= entry.day <= span.last)):
                one = Candidate("L0", entry=entry)
                features.note_evidence(one, self.query, mask, [mask], self.question.spans)
                one.inputs["whole"] = one.coverage
                if any(phrase.text.lower() in entry.text.lower() for phrase in self.question.dates):
                    one.inputs["date"] = 1.0  # as in "Mum's birthday is 15 April"
                one.exact = needle.grade(entry.text) if needle else NONE
                found.append(one)
        ranking = self._hot = self._judged(found, "notes")
        if self.question.past or self.question.when:
            ranking = ranking._replace(confidence=ranking.confidence * self._hot_on_past)
        return self._keep("hot", ranking)

    def read_tags(self) -> list[Candidate]:
        """L2."""
        found: dict[int, Candidate] = {}
        for theme in self.themes:
            for episode in episodes.tagged(self.view, theme, _TAGGED, newest=self.question.newest is not False):
                one = Candidate("L2", episode=episode, conversation=self.view.conversation(episode.session))
                mask = self._themed(episode)
                features.note_evidence(one, self.query, mask, [mask], self.question.spans)
                one.inputs |= {"whole": one.coverage, "theme": one.coverage}
                found[episode.key] = one
        return self._keep("episodes", self._judged(list(found.values()), "notes"))

    def read_days(self) -> list[Candidate]:
        """L3, for a question that names a date: only those days' episodes."""
        needle = self.question.needle
        found = [m for span in self.question.spans for m in episodes.search(self.view, self.query, needle, span)]
        return self._keep("episodes", self._judged(self._weighed_episodes(found, "L3"), "notes"))

    def read_episodes(self) -> list[Candidate]:
        """L2.5."""
        found = episodes.search(self.view, self.query, self.question.needle, newest=self.question.newest)
        self._weighed_episodes(found, "L2.5")
        return self._keep("episodes", self._judged(list(self._episodes.values()), "notes"))

    def read_transcripts(self) -> list[Candidate]:
        """L4. Meaning is consulted only if words alone leave the gate unsure."""
        question, notes = self.question, self.rankings.get("episodes", Ranking([])).found
        if not question.past:  # "when is…" may be a standing fact, now that history has had its turn
            self._keep("hot", self._hot)
        exact = self._exact_matches()
        matches = sessions.search(
            self.view,
            self.query,
            wanted=self.limit,
            given=exact,
            sessions=[one.session for one in notes[: self.limit] if one.session],
            spans=question.spans,
            newest=question.newest,
            thorough=not exact,
        )
        ranking = self._judged(self._weighed_transcripts(matches), "transcripts")
        unsure = ranking.confidence < self.view.settings.confident and not question.error and not exact
        return self._keep("transcripts", (unsure and self._by_meaning(matches)) or ranking)

    def open_transcript(self, first: Candidate) -> bool:
        """L5: give an episode's hit the real words of its conversation."""
        if not first.match and first.conversation:
            first.match = sessions.within(self.view, self.query, first.conversation.session)
            if first.match:
                opened = Candidate("L5", match=first.match)
                features.transcript_evidence(opened, self.query, ())
                first.place = opened.place
        return bool(first.match)

    def _yielding(self) -> Iterator[str]:
        """The stores whose confidence does not count, since another has seen more."""
        first = {store: ranking.found[0] for store, ranking in self.rankings.items()}
        if (note := first.get("episodes")) and (turn := first.get("transcripts")):
            # Transcripts have the last word on an episode that they have weighed too, unless the latest is asked for.
            less = note.coverage < weights.RIVAL * turn.coverage
            if self.question.newest and not less and note.key != turn.key and note.time > turn.time:
                yield "transcripts"
            elif less or note.key in self._spoken():
                yield "episodes"
        if (entry := first.get("hot")) and self.question.past:
            # Hot memory is held back then, but not behind a source that holds under half as much.
            yield from (store for store, one in first.items() if 2 * one.coverage < entry.coverage)

    def _themed(self, episode: Episode) -> int:
        """The question's words that name one of the episode's themes."""
        return self.query.mask_in(" ".join(set(episode.tags) & set(self.themes))) if self.themes else 0

    def _spoken(self) -> set[object]:
        return {one.key for one in self.rankings.get("transcripts", Ranking([])).found}

    @property
    def _hot_on_past(self) -> float:
        return min(weights.HOT_ON_PAST, self.view.settings.confident * weights.GOOD)

    def _by_meaning(self, matches: list[Match]) -> Ranking | None:
        alike = by_meaning(self.view, self.query, self.question.text, matches)
        if not alike:
            return None
        notes, gists = [], {}
        for episode, likeness in sorted(alike.episodes, key=lambda pair: pair[1]):
            if self.view.conversation(episode.session):
                gists[episode.session] = likeness
            else:
                notes.append(Candidate("L2.5", episode=episode))
                notes[-1].inputs = {"meaning": likeness, "sentence": likeness}
        self._keep("episodes by meaning", self._judged(notes, "notes"))
        found = self._weighed_transcripts(alike.matches)
        for one in found:
            one.inputs["gist"] = gists.get(one.session, one.inputs.get("meaning", 0.0))
        return self._judged(found, "meaning")

    def _exact_matches(self) -> list[Match]:
        needle, newest = self.question.needle, self.question.newest is not False
        if not needle:
            return []
        spans = (*self.question.spans, None)
        return [m for span in spans for m in sessions.exact_matches(self.view, needle, self.limit, span, newest)]

    def _weighed_episodes(self, matches: list[EpisodeMatch], tier: str) -> list[Candidate]:
        for episode, mask, score, sentences, exact in matches:
            if episode.key not in self._episodes:
                one = Candidate(tier, episode=episode, conversation=self.view.conversation(episode.session))
                features.note_evidence(one, self.query, mask, sentences, self.question.spans)
                one.inputs |= {"bm25": score, "theme": self.query.coverage(self._themed(episode))}
                one.exact = exact
                self._episodes[episode.key] = one
        for one in self._episodes.values():
            one.inputs["whole"] = one.inputs["bm25"]
        features.relative(list(self._episodes.values()), "whole")
        return [self._episodes[match.episode.key] for match in matches]

    def _weighed_transcripts(self, matches: list[Match]) -> list[Candidate]:
        notes = [*self._episodes.values(), *self.rankings.get("episodes", Ranking([])).found]
        tied = {one.session: one for one in sorted(notes, key=lambda one: one.coverage)}
        found = []
        for match in matches:
            if match.turns or match.exact or match.similar:
                note = tied.get(match.chunk.conversation.session)
                one = Candidate("L4", match=match, episode=note.episode if note else None)
                one.inputs = {name: note.inputs[name] for name in ("sentence", "theme")} if note else {}
                features.transcript_evidence(one, self.query, self.question.spans)
                found.append(one)
        features.relative(found, "turn", "user", "whole")
        return found

    def _judged(self, found: list[Candidate], kind: str) -> Ranking:
        return judge(rank(found, f"rank_{kind}", self.question, self.query), kind, self.question, self.query)

    def _keep(self, store: str, ranking: Ranking) -> list[Candidate]:
        if ranking.found:
            self.rankings[store] = ranking
        return ranking.found


def _woven(leading: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    """Both lists keep their order, and the first of `leading` stays first."""
    merged, others = leading[:1], list(others)
    for one in leading[1:]:
        while others and not one.exact and others[0].coverage > one.coverage:
            merged.append(others.pop(0))
        merged.append(one)
    return merged + others
