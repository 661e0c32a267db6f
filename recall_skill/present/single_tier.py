"""Single tiers by hand, as replies: `open` a date or a session, and look for exact text."""

import itertools
import re
import time
from datetime import date

from recall_skill.present.answers import reply_with
from recall_skill.present.cutting import GAP, clipped
from recall_skill.present.excerpts import stand_in
from recall_skill.question.dates import parse_span
from recall_skill.reply import Hit, Reasons, Reply
from recall_skill.search.gate import Gate, Trail
from tiers import l4_exact
from tiers import l5_transcript as transcript
from tiers.index.catalog.values import Conversation
from tiers.l5_transcript import ShownTurn
from tiers.notices import Kind
from tiers.rails.errors import RecallError
from tiers.sources.turns import ROLES
from tiers.text import words
from tiers.text.days import Span, day_at
from tiers.text.exact import Needle
from tiers.view import View

_SURE = 0.99  # the text or the session was named outright


def as_span(target: str, today: date) -> Span | None:
    """The days that `target` names, or None if it is meant as a session."""
    if not target.strip():
        raise RecallError("name a date, or a session as SESSION or SESSION:LINE")
    if episode := re.fullmatch(r"episodes/(\d{4}-\d\d-\d\d)[\w.]*\.md(?::\d+)?", target.strip()):
        target = episode[1]
    try:
        return parse_span(target, today)
    except RecallError:
        if re.fullmatch(r"\s*\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\s*|\w+(?: \w+)+", target):
            raise
    return None


def open_session(view: View, target: str, around: int | None, budget: int | None) -> Reply:
    """L5. With a line, the turns around it; without, all of them, or as many as the budget holds."""
    trail, began = Trail(), time.perf_counter()
    named = re.fullmatch(r"(.+):(\d{1,9})", target.strip())
    conversation = transcript.resolve(view, named[1] if named else target)
    line = int(named[2]) if named else None
    turns = transcript.read(view, conversation, line, around if named else None)
    middle = next((turn for turn in turns if turn.line >= (line or 0)), None)
    if middle:
        text = _within(view, conversation, turns, middle, budget).lstrip()[:budget]
        hit = Hit.of("L5", day_at(middle.time), conversation, middle.line, text)
    else:
        hit = Hit.of("L5", day_at(conversation.start), conversation, None, stand_in(view, conversation)[:budget])
    trail.record("L5", 1, _SURE, began)
    return reply_with(view, Gate(), [hit], trail, Reasons(won="it is the session that was named"))


def find_exact(view: View, text: str, gate: Gate, limit: int, budget: int) -> Reply:
    """L4, for text as it stands."""
    trail, began = Trail(), time.perf_counter()
    found = list(itertools.islice(l4_exact.holders(view, Needle(text)), limit))
    room, hits = budget // max(1, len(found)), []
    for conversation, held in found:
        spots = ((chunk.spot(place), said) for chunk, place, said in held)
        turns = [ShownTurn(spot.line, ROLES[spot.role], spot.time, said) for spot, said in spots]
        shown = _matching_lines(turns, text) if turns else stand_in(view, conversation, text)
        day, line = (day_at(turns[0].time), turns[0].line) if turns else (day_at(conversation.start), None)
        hits.append(Hit.of("L4", day, conversation, line, clipped(shown, room)))
    trail.record("L4", len(hits), _SURE if hits else 0.0, began, new=bool(hits))
    won = "it is the newest conversation that holds the text"
    return reply_with(
        view, gate, hits, trail, Reasons(won, "", "only exact text was asked for", tuple(words.terms(text)))
    )


def _matching_lines(turns: list[ShownTurn], text: str) -> str:
    lines = []
    for turn in turns:
        wanted = text.lower() if text.lower() in turn.text.lower() else "[masked "
        if (at := turn.text.lower().find(wanted)) < 0:  # it stands there with other accents or spacing
            wanted, at = "", Needle(text).best_line(turn.text)[1]
        start = max(turn.text.rfind("\n", 0, at) + 1, at - 100)
        after = turn.text[at + len(wanted) :][:200].partition("\n")[0]
        lines.append(f"{turn.role} (line {turn.line}): {turn.text[start : at + len(wanted)]}{after}")
    return "\n".join(lines)


def _within(
    view: View, conversation: Conversation, turns: list[ShownTurn], middle: ShownTurn, budget: int | None
) -> str:
    texts = [f"{turn.role} (line {turn.line}): {turn.text.strip()}" for turn in turns]
    if budget is None or sum(map(len, texts)) + len(texts) <= budget:
        return "\n".join(texts)
    first = turns.index(middle)
    before = [clipped(text, budget // 10) for text in texts[max(0, first - 2) : first]]
    kept, left = before, budget - sum(len(text) + 1 for text in before) - 2
    for turn, text in zip(turns[first:], texts[first:], strict=True):
        text = clipped(text, budget // 2 if turn is middle else budget // 5)
        if len(text) >= left:
            view.log.note(Kind.MORE_TO_OPEN, conversation.session, turn.line)
            return "\n".join([*kept, GAP])
        kept.append(text)
        left -= len(text) + 1
    return "\n".join(kept)
