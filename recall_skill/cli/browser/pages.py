"""What the list, the preview and the reader draw."""

from collections.abc import Collection
from datetime import date

from rich.text import Text

from recall_skill.browsing import Browser, Listing, Row
from recall_skill.cli.output.conversations import Layout, Page, marked
from recall_skill.cli.output.replies import matches_in
from recall_skill.present.wording import MONTHS
from recall_skill.reading import Reading
from tiers.rails.errors import RecallError

_AROUND = 12  # turns before the match in a preview; twice as many follow
_WIDEST_NAME = 14


def listed(listing: Listing, today: date) -> list[Text]:
    columns = [
        [Text(_day(row.hit.date, today), "cyan") for row in listing.rows],
        [Text(row.hit.platform or "", "magenta") for row in listing.rows],
        [Text(row.hit.project or "", "blue") for row in listing.rows],
    ]
    for column in columns:
        width = min(_WIDEST_NAME, max((cell.cell_len for cell in column), default=0))
        for cell in column:
            cell.truncate(width, overflow="ellipsis", pad=True)
    titles = [marked(Text(row.title), listing.terms, "bold underline") for row in listing.rows]
    return [Text(" ").join(filter(None, cells)) for cells in zip(*columns, titles, strict=True)]


def reading_at(browser: Browser, row: Row, terms: Collection[str], *, opened: bool = False) -> Reading | None:
    """The row's conversation with the line that matched. None for a note, or an episode whose transcript is gone."""
    hit = row.hit
    try:
        reading = browser.reading(hit.session, opened=opened) if hit.session else None
    except RecallError:
        if hit.source.startswith("sessions/"):
            raise
        return None
    if not reading or not reading.entries:
        return reading
    if hit.line and hit.source.startswith("sessions/"):
        return reading._replace(line=hit.line)
    said = (entry for entry in reading.entries if terms and not entry.is_tool)
    held = {entry.line: len({found[0].lower() for found in matches_in(entry.text, terms)}) for entry in said}
    if any(held.values()):
        return reading._replace(line=max(held, key=held.__getitem__))
    return reading._replace(remark=hit.text) if terms else reading  # only its episode matched


def laid_out(row: Row, reading: Reading | None, layout: Layout, *, whole: bool) -> Page:
    if not reading:
        return Page(layout.note(row.hit.text), [], [], 0)
    if whole or not reading.entries:
        return layout.page(reading)
    near = reading.near(reading.line or reading.entries[0].line, _AROUND)
    page = layout.page(near)
    return page if reading.line else page._replace(focus=0)


def caption(row: Row, reading: Reading | None) -> Text:
    facts = [reading.name, *reading.facts] if reading else [row.hit.source]
    return Text.assemble((str(row.hit.date or "From memory"), "bold cyan"), (" · ".join(["", *facts]), "dim"))


def _day(day: date | None, today: date) -> str:
    if not day:
        return "memory"
    return f"{day.day:2} {MONTHS[day.month - 1]}" + f" {day.year}" * (day.year != today.year)
