"""What `log`, `file`, `dates`, `tags`, `grep` and `extract` read. A bare listing is no read, so it gets no row."""

import time
from datetime import date

from counter.writer import TierRead
from recall_skill import reads
from recall_skill.caller import Caller
from recall_skill.present.answers import reply_with
from recall_skill.present.notices import worded
from recall_skill.present.single_tier import find_exact
from recall_skill.question.parse import parse_question
from recall_skill.question.period import parse_period
from recall_skill.reply import Hit, Reasons, Reply
from recall_skill.request import MAX_LIMIT, Extent, Narrowing, check_sizes
from recall_skill.search.gate import Gate, Trail
from tiers import l1_l3_episodes as episodes
from tiers import l5_transcript as transcript
from tiers.l1_l3_episodes import Day
from tiers.rails.errors import RecallError
from tiers.reader import Reader
from tiers.recovery.written_files import WrittenFile, written_files
from tiers.scope import Filters
from tiers.text.days import Span
from tiers.view import View


def list_days(
    reader: Reader, caller: Caller, phrase: str, span: Span | None, filters: Filters
) -> tuple[list[Day], list[str]]:
    def read(view: View) -> tuple[list[Day], list[str], float]:
        began = time.perf_counter()
        return (
            episodes.active_days(view, span or Span()),
            worded(view.notices()),
            (time.perf_counter() - began) * 1000,
        )

    days, warnings, ms = reads.read(reader, caller, read, filters)
    if span:
        reads.count(reader, caller, phrase, [TierRead("L1", len(days), ms)])
    return days, warnings


def list_tags(reader: Reader, caller: Caller, filters: Filters) -> tuple[dict[str, int], tuple[str, ...], list[str]]:
    """Each tag's episodes, the canonical themes, and warnings."""
    return reads.read(
        reader, caller, lambda view: (view.catalog.tag_counts(), view.hot.themes, worded(view.notices())), filters
    )


def tagged_episodes(reader: Reader, caller: Caller, tag: str, filters: Filters) -> Reply:
    def read(view: View) -> Reply:
        trail, began, hits = Trail(), time.perf_counter(), []
        for episode in view.catalog.episodes_tagged(tag, MAX_LIMIT, newest=True):
            conversation, text = view.catalog.conversation(episode.session), episodes.text_of(view, episode) or ""
            hits.append(Hit.of_episode("L2", episode, conversation, text))
        trail.record("L2", len(hits), 1 / len(hits) if hits else 0.0, began)
        return reply_with(view, Gate(), hits, trail, Reasons())

    return reads.counted(reader, caller, tag, reads.read(reader, caller, read, filters))


def grep(reader: Reader, caller: Caller, text: str, filters: Filters, limit: int, budget: int) -> Reply:
    check_sizes(limit, budget)
    wanted = parse_question(text, date.today(), exact=True).text
    reply = reads.read(reader, caller, lambda view: find_exact(view, wanted, Gate(), limit, budget), filters)
    return reads.counted(reader, caller, text, reply)


def digest(reader: Reader, caller: Caller, when: str, filters: Filters, extent: Extent) -> Reply:
    """What was done then. With no `when`, within the filters' days, or else today."""
    from recall_skill.present.date_listing import what_happened

    check_sizes(extent.limit, extent.budget)
    today = reads.today_of(caller)
    spans = parse_period(when, today) if when else [filters.span or Span(today, today)]
    reply = reads.read(reader, caller, lambda view: what_happened(view, spans, Gate(), extent), filters)
    return reads.counted(reader, caller, when or str(spans[0].first), reply)


def latest(reader: Reader, caller: Caller, filters: Filters, extent: Extent) -> Reply:
    """The digest of the filters' days, or else of the latest week in which anything fits them."""
    from recall_skill.present.date_listing import what_happened_lately

    reply = reads.read(reader, caller, lambda view: what_happened_lately(view, None, Gate(), extent), filters)
    return reads.counted(reader, caller, str(filters), reply)


def file_history(reader: Reader, caller: Caller, path: str, filters: Filters, extent: Extent) -> Reply:
    """A relative `path` is looked for in the caller's folder first."""
    from recall_skill.present.file_history import history_of

    check_sizes(extent.limit, extent.budget)
    if not (named := Narrowing(file=path).filters(date.today()).file):
        raise RecallError("name a file, as in: recall file src/app.py")
    reply = reads.read(reader, caller, lambda view: history_of(view, named, caller.folder, extent), filters)
    return reads.counted(reader, caller, named, reply)


def files_written(reader: Reader, caller: Caller, session: str) -> list[WrittenFile]:
    def read(view: View) -> tuple[list[WrittenFile], float]:
        began = time.perf_counter()
        return written_files(view, transcript.resolve(view, session)), (time.perf_counter() - began) * 1000

    files, ms = reads.read(reader, reads.with_own(caller), read)
    reads.count(reader, caller, session, [TierRead("L5", len(files), ms)])
    return files
