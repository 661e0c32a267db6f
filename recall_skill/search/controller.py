"""Which tiers a question reads, and in what order: question → tiers → gate."""

import time
from collections.abc import Callable, Iterator

from recall_skill.search.candidate import Candidate, Ranking
from recall_skill.search.gate import Gate, Step
from recall_skill.search.tier_reads import Search
from tiers import l1_l3_episodes as episodes
from tiers.text.days import Span


class Trail(list[Step]):
    def record(self, tier: str, results: int, confidence: float, began: float, new: bool = False) -> None:
        self.append(Step(tier, results, round(confidence, 3), (time.perf_counter() - began) * 1000, new))


def run(search: Search, gate: Gate) -> tuple[Ranking, Trail]:
    trail, best = Trail(), Ranking([])
    seen: set[object] = set()
    for tier, read in _route(search):
        if not gate.reads(tier, trail):
            continue
        began = time.perf_counter()
        if read is None:
            days = sum(len(episodes.active_days(search.view, span)) for span in search.question.spans)
            trail.record(tier, days, best.confidence, began)
            continue
        found, best = read(), search.best()
        material = {(tier == "L4", one.key) for one in found}
        # Tags cannot speak to a question's other words, so for such a question they only list.
        lists = tier == "L3" or (tier == "L2" and not search.only_themes)
        trail.record(tier, len(found), best.confidence, began, new=not lists and not material <= seen)
        seen |= material
    if best.found:
        _open(search, best, trail)
    return best, trail


def _route(search: Search) -> Iterator[tuple[str, Callable[[], list[Candidate]] | None]]:
    question, view = search.question, search.view
    if question.literal:
        yield "L4", search.read_transcripts
    if not view.audience.chat and not view.filters.tag:
        yield "L0", search.read_hot
    if question.dates:
        yield "L1", None
        yield "L3", search.read_days
    if search.themes:
        yield "L2", search.read_tags
    yield "L2.5", search.read_episodes
    if not question.literal:
        yield "L4", search.read_transcripts


def _open(search: Search, best: Ranking, trail: Trail) -> None:
    """Whatever the gate said, open the best hit, so that the reply carries its real words."""
    first, began = best.found[0], time.perf_counter()
    if first.episode and first.tier != "L4" and all(step.tier != "L3" for step in trail):
        day = episodes.during(search.view, Span(first.episode.day, first.episode.day))
        trail.record("L3", len(day), best.confidence, began)
    began = time.perf_counter()
    if first.conversation and not first.conversation.group:
        trail.record("L5", int(search.open_transcript(first)), best.confidence, began)
