"""A digest of some days, and a file's history, on the screen and as JSON."""

import itertools
import shlex
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from recall_skill.cli.output.screen import Screen, print_json, read_by_agent
from recall_skill.present.wording import counted, day_in_words, weekday
from recall_skill.reply import NO_STAND_IN, SCHEMA, Gist, Hit, Reply, Work
from tiers.rails.fence import LABEL
from tiers.sources.projects import project_of
from tiers.text.gist import clipped

_HEADING, _OUTCOME = 110, 200  # characters
_FILES = 5


def print_listing_json(key: str, reply: Reply, **more: Any) -> None:
    notice = {"notice": LABEL} if read_by_agent() else {}
    print_json({"schema": SCHEMA, key: list(map(_entry, reply.hits)), **more, "warnings": reply.warnings, **notice})


def write_digest(screen: Screen, reply: Reply, today: date, flags: str, folder: str | None) -> None:
    """In a pipe it is a list in Markdown, to paste into a note."""
    own = project_of(folder).lower() if folder else ""
    for day, hits in itertools.groupby(sorted(reply.hits, key=lambda hit: str(hit.date)), lambda hit: hit.date):
        screen.line((_day(screen, day, today), "bold cyan"))
        projects: dict[str, list[Hit]] = {}
        for hit in hits:
            projects.setdefault(hit.project or "", []).append(hit)
        for project in sorted(projects, key=lambda name: (not name, name.lower() != own)):
            if project or len(projects) > 1:
                screen.line((project or "No project", "bold magenta"), indent=2)
            for hit, runs in _folded(projects[project]):
                _write_entry(screen, hit, runs)
        screen.line()
    shown = len({hit.session or (hit.source, hit.line) for hit in reply.hits})
    screen.line((f"{shown} of " * (shown < reply.listed) + f"{counted(reply.listed, 'conversation')}.", "dim"))
    _write_next_steps(screen, reply.hits[::-1], flags)


def write_history(screen: Screen, reply: Reply, today: date, flags: str) -> None:
    for place, hit in enumerate(reply.hits):
        work = hit.work or Work()
        where = " · ".join(filter(None, (hit.project, hit.branch, hit.platform, work.name)))
        if place:
            screen.line()
        screen.line((_day(screen, hit.date, today), "bold cyan"), (f" ({where})", "dim"), hang=2)
        if hit.title:
            screen.line((hit.title, "bold"), indent=2)
        if not hit.quoted:
            screen.line((_of_group(hit), "yellow"), indent=2)
        asked = ""
        for at, (request, outcome) in enumerate(work.gists):
            if request and request != asked:
                screen.line(("Asked: ", "dim"), (clipped(request, _OUTCOME), "bold"), indent=2, hang=2)
            if outcome:
                screen.line(("Outcome: ", "dim"), clipped(outcome, _OUTCOME), indent=2, hang=2)
            if work.more and not at:
                screen.line((f"… and {counted(work.more, 'more change')} …", "dim"), indent=2)
            asked = request
        if work.files:
            screen.line((f"Changed: {_some(work.files)}", "dim"), indent=2, hang=2)
    if screen.terminal:
        screen.line()
    _write_next_steps(screen, reply.hits, flags, at_line=True)


def _entry(hit: Hit) -> dict[str, Any]:
    work = hit.work or Work()
    request, outcome = work.gists[-1] if work.gists else Gist("", "")
    return hit.to_dict() | {"request": request or None, "outcome": outcome or None, "files": work.files}


def _day(screen: Screen, day: date | None, today: date) -> str:
    assert day
    return day_in_words(day, today) if screen.terminal else f"{day}, {weekday(day)}"


def _folded(hits: list[Hit]) -> Iterable[tuple[Hit, int]]:
    """Runs of one routine job come last, as the latest and their number."""
    runs: dict[object, list[Hit]] = {}
    for hit in hits:
        if hit.work and hit.work.routine:
            runs.setdefault(_words(hit)[0], []).append(hit)
        else:
            yield hit, 0
    yield from ((same[-1], len(same)) for same in runs.values())


def _words(hit: Hit) -> tuple[str, str]:
    """Its heading, and what stands under it."""
    if not hit.quoted:
        return _of_group(hit), ""
    request, outcome = hit.work.gists[0] if hit.work and hit.work.gists else Gist("", "")
    if not (hit.title or request):
        return outcome or clipped(hit.text, _OUTCOME), ""
    return clipped(hit.title or request, _HEADING), clipped(outcome, _OUTCOME) if request else outcome


def _write_entry(screen: Screen, hit: Hit, runs: int) -> None:
    work, (heading, outcome) = hit.work or Work(), _words(hit)
    facts = ", ".join(filter(None, (hit.agent, hit.platform, counted(runs, "automatic run") * bool(runs), work.name)))
    screen.line("- ", (heading, "bold"), (facts and f" ({facts})", "dim"), indent=2, hang=2)
    if outcome:
        screen.line(outcome, indent=4)
    if work.files:
        screen.line((f"Changed: {_some(_short(work.files))}", "dim"), indent=4, hang=2)


def _of_group(hit: Hit) -> str:
    summary = "" if hit.text == NO_STAND_IN else f" {clipped(hit.text, _OUTCOME)}"
    return f"A group chat, {counted(hit.turns or 0, 'turn')}, not quoted.{summary}"


def _short(paths: Sequence[str]) -> list[str]:
    """By name, with its folder where two that are shown share one."""
    names = [path.rpartition("/")[2] for path in paths]
    twice = {name for name in names[:_FILES] if names[:_FILES].count(name) > 1}
    return ["/".join(path.split("/")[-2:]) if name in twice else name for path, name in zip(paths, names, strict=True)]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_FILES]) + f" and {len(names) - _FILES} more" * (len(names) > _FILES)


def _write_next_steps(screen: Screen, hits: Iterable[Hit], flags: str, *, at_line: bool = False) -> None:
    hit = next((hit for hit in hits if hit.quoted and hit.work and hit.work.name and not hit.agent), None)
    if not (screen.terminal and hit and hit.work):
        return
    line = f":{hit.line}" if at_line and hit.line else ""
    screen.line(("Read one: ", "dim"), (f"recall show {shlex.quote(hit.work.name + line)}{flags}", "green"), hang=None)
    if hit.resume:
        screen.line(("Carry on: ", "dim"), (f"recall resume {shlex.quote(hit.work.name)}{flags}", "green"), hang=None)
