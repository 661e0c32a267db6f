"""The text of each hit: its best turns, whole where they fit, all within the budget."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recall_skill.question.parse import Question
from recall_skill.ranking.features import turn_score
from recall_skill.reply import NO_STAND_IN
from recall_skill.search.candidate import Candidate
from tiers import l1_l3_episodes as episodes
from tiers.query import Query
from tiers.rails.personal import mask_personal
from tiers.sources.turns import ASSISTANT, ROLES, USER
from tiers.text.exact import Needle
from tiers.view import Conversation, View

GAP = "…"

_EPISODE = -1  # in place of a turn's number
_EXTRACT = "Asked: "  # how a summary starts that was put together from the turns, without a model
_WHOLE_TURN = 640  # a longer turn is cut to its best part
_BEST_TURN = 1000  # but the first hit's best turn may run to this
_SUMMARY = 300  # an episode beside its own transcript
_LABEL = 14  # "assistant: ", a line end and a gap mark
_MASKS = 100
_RIVAL_DECAY = 3.0  # score difference at which a hit's passages are worth 1/e
_BEFORE, _AFTER = 0.45, 0.7  # a neighbour's worth: what follows a match is often its answer
_FOLLOWING, _FIX_WITHIN = 2, 40
_LEAST_WORTH = 0.1
_LONGEST_PIECE = 240


class _Offer(NamedTuple):
    priority: float
    hit: int
    place: int
    size: int


def texts_for(view: View, found: Sequence[Candidate], question: Question, query: Query, budget: int) -> list[str]:
    """One text per find; empty if its source no longer holds it."""
    notes = [_note(view, one, question, query) for one in found]
    offers = [offer for hit, one in enumerate(found) for offer in _offers(view, hit, one, found[0], notes[hit], query)]
    # Each hit's best passage comes first, and the first hit's gets at least half of a tight budget.
    rooms: list[dict[int, int]] = [{} for _ in found]
    left = budget
    for offer in sorted(offers, key=lambda offer: (-offer.priority, offer.hit)):
        size = offer.size
        if offer.priority == math.inf:
            size = min(size, left // (len(found) - offer.hit) if offer.hit or len(found) == 1 else left // 2)
        if size <= left:
            rooms[offer.hit][offer.place] = size
            left -= size
    # A turn was sized as it is stored, and a mask can be longer than what it hides.
    spare = min(_MASKS, left // max(1, sum(map(len, rooms))))
    rooms = [{place: size + spare for place, size in room.items()} for room in rooms]
    cut = Cutter(query, question.needle, question.text)
    return [_joined(one, note, room, cut) for one, note, room in zip(found, notes, rooms, strict=True)]


def stand_in(view: View, conversation: Conversation, matched: str = "") -> str:
    """For a group chat: its episode's summary, or else the asker's own words that matched."""
    from recall_skill.writing.summaries import of_group

    view.note_shown(conversation)
    summaries = (episodes.text_of(view, episode) for episode in episodes.tied_to(view, conversation.session))
    telling = (summary for summary in summaries if summary and summary != of_group(themes=()))
    return next(telling, "") or mask_personal(matched) or NO_STAND_IN


class Cutter:
    """Cuts masked text down to the part that matches best."""

    def __init__(self, query: Query, needle: Needle | None, question: str) -> None:
        self.query, self.needle = query, needle
        self.personal = mask_personal(question) != question  # then the match itself is behind a mask

    def __call__(self, text: str, room: int) -> str:
        text = text.strip()
        if len(text) <= room:
            return text
        if room < 3:
            return text[: max(0, room)]
        start, end = self._best_piece(text)
        room -= 2 * len(GAP)
        start = max(0, min(start - max(0, room - (end - start)) // 3, len(text) - room))
        part = text[start : start + room]
        # Prefer to cut at a line end or between words, where that loses little.
        if start and (edge := re.match(r"[^\n]{0,40}\n|\S{0,20}\s", part)) and room > end - start + 40:
            part = part[edge.end() :]
        more = start + room < len(text)
        if more and start + room > end + 20:
            part = re.sub(r"\s\S{0,20}\Z", "", part)
        return GAP * bool(start) + re.sub(r"\[masked ?\w*\Z", "", part).strip() + GAP * more

    def _best_piece(self, text: str) -> tuple[int, int]:
        grade, start, end = self.needle.best_line(text) if self.needle else (0, 0, 0)
        if self.needle and grade:
            if end - start <= 2 * _LONGEST_PIECE:
                return start, end
            if (at := text[start:end].lower().find(self.needle.text.lower())) >= 0:
                return start + at, start + at + len(self.needle.text)
        best, span = 0.0, (0, 0)
        pieces = self._pieces(text, start, end or len(text))
        for start, end in pieces:
            piece = text[start:end]
            score = self.query.turn_coverage(self.query.mask_in(piece)) + (self.personal and "[masked" in piece)
            if score > best:
                best, span = score, (start, end)
            if best > 0.999:
                break
        return span

    def _pieces(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Lines and sentences. A huge text is first halved, towards the half that holds more."""
        while end - start > 8 * _LONGEST_PIECE:
            middle = (start + end) // 2
            halves = [(start, middle + _LONGEST_PIECE), (middle - _LONGEST_PIECE, end)]
            start, end = max(halves, key=lambda half: self.query.turn_coverage(self.query.mask_in(text[slice(*half)])))
        for piece in re.finditer(rf"(?:[^\n.!?]|[.!?](?!\s)){{1,{_LONGEST_PIECE}}}", text[start:end]):
            yield start + piece.start(), start + piece.end()


def _note(view: View, one: Candidate, question: Question, query: Query) -> str:
    """The text that is not a turn: a hot entry, an episode, or a group chat's stand-in."""
    if one.entry:
        return one.entry.text
    if one.conversation and one.conversation.group:
        shown = mask_personal(question.text)
        terms = (term for bit, term in enumerate(query.terms) if one.words >> bit & 1)
        typed = dict.fromkeys(question.spelled.get(term, term) for term in terms)
        current = view.unchanged(one.match.chunk.source if one.match else one.conversation.source)
        matched = " ".join(word for word in typed if word.lower() in shown.lower())
        return stand_in(view, one.conversation, matched) if current else ""
    return (episodes.text_of(view, one.episode) or "") if one.episode and one.tier != "L4" else ""


def _offers(view: View, hit: int, one: Candidate, first: Candidate, note: str, query: Query) -> Iterator[_Offer]:
    quotable = one.match and one.conversation and not one.conversation.group
    if note:
        size = min(len(note), _BEST_TURN if not hit else _SUMMARY if first.match else _WHOLE_TURN)
        yield _Offer(math.inf, hit, _EPISODE, size + 2)
    if not (quotable and one.match):
        return
    chunk, worth = one.match.chunk, _worth(one, query, opened=not hit)
    weight = math.exp(min(0.0, one.score - first.score) / _RIVAL_DECAY) * (0.8 if hit else 1)
    for place, value in worth.items():
        if 0 <= place < chunk.size and value >= _LEAST_WORTH and chunk.in_view(place):
            best = place == one.place
            length = chunk.spot(place).length
            whole = length <= (_BEST_TURN if best and not hit else _WHOLE_TURN)
            size = _LABEL + (length if whole else _BEST_TURN if best and not hit else _WHOLE_TURN // 2)
            priority = math.inf if best and not note else value * weight / (size / _WHOLE_TURN) ** 0.3
            yield _Offer(priority, hit, place, size)


def _worth(one: Candidate, query: Query, *, opened: bool) -> dict[int, float]:
    """Each turn's worth, as a share of the best turn's."""
    assert one.match
    chunk = one.match.chunk
    scores = {turn.place: turn_score(turn, query) * (1.15 if turn.role == USER else 1) for turn in one.match.turns}
    for place, likeness in one.match.similar.items():
        scores[place] = scores.get(place, 0.0) + max(0.0, likeness - 0.25)
    top = max(scores.values(), default=0.0) or 1.0
    # Beside an exact match, turns that only share its words say little.
    own = {place: score / top * (0.15 if one.exact else 1) for place, score in scores.items()} | {one.place: 1.0}
    own = dict(sorted(own.items(), key=lambda item: -item[1])[:8])
    worth = dict(own)
    for place, value in own.items():
        for neighbour, share in ((place - 1, _BEFORE), (place + 1, _AFTER)):
            worth[neighbour] = max(worth.get(neighbour, 0.0), share * value + 0.4 * own.get(neighbour, 0.0))
    if opened and chunk.spot(one.place).role not in (USER, ASSISTANT):
        # After a command or its output: the next steps, and the words that closed the exchange.
        after = range(one.place + 1, min(chunk.size, one.place + _FIX_WITHIN))
        exchange = next((after[:n] for n, place in enumerate(after) if chunk.spot(place).role == USER), after)
        closing = [place for place in exchange if chunk.spot(place).role == ASSISTANT][-1:]
        worth |= dict.fromkeys([*exchange[:_FOLLOWING], *closing], 1.0)
    return worth


def _joined(one: Candidate, note: str, room: dict[int, int], cut: Cutter) -> str:
    lines = [cut(note, room[_EPISODE] - 2)] if _EPISODE in room else []
    places = sorted(room.keys() - {_EPISODE})
    turns = one.match.chunk.quote(places) if one.match and places else {}
    if one.tier == "L4" and not note and one.place not in turns:
        return ""
    if (
        turns
        and note.startswith(_EXTRACT)
        and not cut.query.mask_in(note) & ~cut.query.mask_in("\n".join(turns.values()))
    ):
        lines = []  # it would only say the same sentences twice
    for place, text in turns.items():
        assert one.match
        if lines and place - 1 not in turns:
            lines.append(GAP)
        label = (
            f"{ROLES[one.match.chunk.spot(place).role]}: "
            if room[place] > 3 * _LABEL or len(text) <= room[place] - _LABEL
            else ""
        )
        lines.append(label + cut(text, room[place] - (_LABEL if label else 0)))
    return "\n".join(filter(None, lines))[: sum(room.values())]
