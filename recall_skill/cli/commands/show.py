from typing import Annotated

import typer

from recall_skill.cli import options
from recall_skill.cli.asking import moment_of
from recall_skill.cli.homes import home_flags, reader_at
from recall_skill.cli.output.replies import ReplyScreen, print_reply_json
from recall_skill.hosts.environment import current_caller
from recall_skill.pipeline import AROUND, open_target
from recall_skill.question.parse import parse_question
from tiers.rails.errors import RecallError


def command(
    target: Annotated[
        list[str],
        typer.Argument(
            metavar="DATE|SESSION[:LINE]",
            help="A date phrase, or a session's id, or just the start or end of one.",
            autocompletion=options.complete_date,
        ),
    ],
    around: Annotated[int, typer.Option(min=0, metavar="N", help="Turns before LINE; twice as many follow.")] = AROUND,
    budget: Annotated[int | None, typer.Option(metavar="N", help="The most characters. Default: all.")] = None,
    now: options.Now = None,
    as_json: options.Json = False,
    home: options.HomeOption = None,
    profile: options.Profile = None,
) -> int:
    """Read a day's episodes (L3) or one transcript (L5)."""
    moment = moment_of(now)
    if len(target) > 2 and not parse_question(" ".join(target), moment.date()).dates:
        raise RecallError('show takes a date or a session; to search for this, use `recall ask "show …"`')
    caller = current_caller()._replace(now=moment)
    reply = open_target(reader_at(home, profile), caller, " ".join(target), around, budget)
    if as_json:
        return print_reply_json(reply)
    screen = ReplyScreen(home_flags(home, profile), moment.date(), commands=reply.trail[0].tier != "L5")
    screen.listing(reply)
    return screen.finish(reply)
