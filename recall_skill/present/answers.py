"""A question in words, from search to reply."""

from collections.abc import Sequence

from recall_skill.present.excerpts import texts_for
from recall_skill.present.notices import worded
from recall_skill.present.reasons import reasons_for, why_stopped
from recall_skill.question.parse import Question
from recall_skill.reply import ANSWER, CANDIDATES, NOTHING, Hit, Reasons, Reply
from recall_skill.search import controller
from recall_skill.search.candidate import Candidate, Ranking
from recall_skill.search.gate import CONFIDENT, Gate, Step
from recall_skill.search.tier_reads import Search
from tiers.notices import Kind
from tiers.rails.personal import mask_personal
from tiers.spelling import suggest
from tiers.view import View

_SUGGESTIONS = 2


def answer(view: View, question: Question, gate: Gate, limit: int, budget: int) -> Reply:
    search = Search(view, question, limit)
    best, trail = controller.run(search, gate)
    found = best.found[:limit]
    texts = texts_for(view, found, question, search.query, budget)
    if found and view.log.stale and not texts[0]:
        # The file changed under the question, so what confidence rested on is gone.
        best, trail[-1] = Ranking(best.found), trail[-1]._replace(confidence=0.0)
    hits = [_hit(one, text) for one, text in zip(found, texts, strict=True) if text or not view.log.stale]
    stop = gate.stop(trail)
    if stop != CONFIDENT and not question.literal:
        _suggest_spellings(view, question, search)
    reasons = reasons_for(best if best.model else Ranking([]), question, search.query, why_stopped(gate, trail, stop))
    return reply_with(view, gate, hits, trail, reasons)


def reply_with(view: View, gate: Gate, hits: Sequence[Hit], trail: Sequence[Step], reasons: Reasons) -> Reply:
    stop, searched = gate.stop(trail), view.searched()
    if (
        not hits
        and not (searched.episodes or searched.sessions or view.narrowed)
        and not view.log.has(Kind.INDEX_BUILDING)
    ):
        view.log.note(Kind.NO_HISTORY)
    if (tag := view.filters.tag) and not searched.episodes:
        view.log.note(Kind.UNKNOWN_TAG, tag)
    notices = tuple(view.notices())
    return Reply(
        outcome=NOTHING if not hits else ANSWER if stop == CONFIDENT else CANDIDATES,
        confidence=trail[-1].confidence if hits else 0.0,
        stop=stop,
        hits=tuple(hits),
        trail=tuple(trail),
        searched=searched,
        warnings=tuple(worded(notices)),
        reasons=reasons,
        notices=notices,
    )


def _hit(one: Candidate, text: str) -> Hit:
    day = one.day
    if one.entry:
        return Hit(one.tier, day, None, one.entry.source, one.entry.line, text)
    if day and one.conversation and one.conversation.group:
        return Hit.of(one.tier, day, one.conversation, None, text)
    if day and one.match and one.tier == "L4":
        chunk = one.match.chunk
        # Lines are those of the fullest copy, which is the one that `show` opens.
        line = chunk.spot(one.place).line if chunk.source == chunk.conversation.source else None
        return Hit(one.tier, day, one.session, chunk.source, line, text)
    assert one.episode
    return Hit(one.tier, day, one.session, one.episode.source, one.episode.line, text)


def _suggest_spellings(view: View, question: Question, search: Search) -> None:
    terms = [word.term for word in search.query.words if not word.known and word.term not in question.light]
    unknown, shown = (question.spelled.get(term, "") for term in terms), mask_personal(question.text)
    for typed in [word for word in unknown if word.isalpha() and word in shown][:_SUGGESTIONS]:
        if meant := suggest(view, typed):
            view.log.note(Kind.MISSPELT, typed, meant)
