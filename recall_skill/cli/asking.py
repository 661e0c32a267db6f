"""Asking and showing the reply. Apart from `ask`, so that a plain question needs no typer."""

import dataclasses
import functools
import os
from datetime import date, datetime, time

from recall_skill import pipeline
from recall_skill.cli.homes import flags_for, home_flags, home_to_ask, owners_homes, reader_of
from recall_skill.cli.output.relay import at_terminal
from recall_skill.cli.output.replies import ReplyScreen, print_reply_json
from recall_skill.hosts.environment import current_caller
from recall_skill.question.dates import parse_span
from recall_skill.reply import CANDIDATES, Hit, Reply
from recall_skill.request import Extent, Request
from tiers.home.location import Home
from tiers.rails.errors import RecallError


def ask_and_print(
    request: Request,
    home: str | None,
    profile: str | None,
    *,
    as_json: bool = False,
    explain: bool = False,
    all_profiles: bool = False,
    now: str | None = None,
    cwd: str | None = None,
    anywhere: bool = False,
    sized: bool = False,
) -> int:
    """Unless the request was `sized` by hand, a question that is only a date prints all that `recall log` does."""
    if not (as_json or sized or all_profiles):
        request = request._replace(listing=Extent.of_digest())
    moment = moment_of(now)
    folder = folder_of(cwd, anywhere)

    def ask(found: Home) -> Reply:
        caller = current_caller(found)._replace(now=moment, folder=folder)
        return pipeline.ask(reader_of(found), caller, request)

    screen = ReplyScreen(home_flags(home, profile), moment.date())
    screen.folder = folder
    if all_profiles:
        from recall_skill.present.fleet import ask_all

        homes = owners_homes("--all-profiles", home, profile, every=True)
        reply = ask_all(homes, ask, request.limit, request.budget)
        screen.agent_flags = {one.agent: flags_for(one) for one in homes}
    else:
        homes = [home_to_ask(home, profile)]
        reply = ask(homes[0])
    if as_json:
        return print_reply_json(reply, explain=explain)
    screen.reply(reply, explain=explain)
    status = screen.finish(reply)
    if reply.outcome == CANDIDATES and not reply.listed and screen.interactive:
        at_terminal(functools.partial(_offer, screen, homes, reply))
    return status


def _offer(screen: ReplyScreen, homes: list[Home], reply: Reply) -> None:
    while number := _picked(len(reply.hits)):
        hit = reply.hits[number - 1]
        _read_around(screen, next(one for one in homes if hit.agent in (None, one.agent)), hit, reply.reasons.terms)


def _read_around(screen: ReplyScreen, home: Home, hit: Hit, terms: tuple[str, ...]) -> None:
    opened = (
        pipeline.open_target(reader_of(home), current_caller(), hit.opens, around=2, budget=6000) if hit.opens else None
    )
    for shown in opened.hits if opened else [hit]:
        screen.line()
        screen.hit(dataclasses.replace(shown, agent=hit.agent), terms)
    screen.show()


def folder_of(cwd: str | None = None, anywhere: bool = False) -> str | None:
    """The folder whose project ranks first. It need not exist, since the work may have been done elsewhere."""
    if anywhere and cwd is not None:
        raise RecallError("choose one of --cwd and --anywhere")
    if cwd == "":
        raise RecallError("--cwd is empty; name a folder")
    try:
        return None if anywhere else os.path.abspath(os.path.expanduser(cwd or "."))
    except OSError:  # this process's folder has been deleted
        return None


def moment_of(now: str | None) -> datetime:
    return datetime.combine(parse_span(now, date.today(), "--now").last, time(12)) if now else datetime.now()


def _picked(count: int) -> int:
    choices = [str(number) for number in range(1, count + 1)]
    while True:
        try:
            typed = input(f"\nRead which? [{'1' if count == 1 else f'1-{count}'}, Enter to quit] ").strip()
        except EOFError:
            print()
            return 0
        if typed in choices or typed.lower() in ("", "q"):
            return int(typed) if typed in choices else 0
