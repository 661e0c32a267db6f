from typing import Annotated

import typer

from recall_skill.cli import options, resuming
from recall_skill.cli.asking import folder_of, moment_of
from recall_skill.cli.homes import reader_at
from recall_skill.cli.output.screen import Screen, warn
from recall_skill.hosts.environment import current_caller
from recall_skill.request import Narrowing
from tiers.rails.errors import RecallError


def command(
    query: Annotated[str, typer.Option("--query", "-q", metavar="TEXT", help="Start with this typed.")] = "",
    project: options.Project = None,
    platform: options.Platform = None,
    since: options.Since = None,
    until: options.Until = None,
    cwd: options.Cwd = None,
    anywhere: options.Anywhere = False,
    now: options.Now = None,
    home: options.HomeOption = None,
    profile: options.Profile = None,
) -> int:
    """Search as you type, full screen, and open, copy or resume what you find."""
    if not Screen().interactive:
        raise RecallError("browse needs a terminal with a person at it; `recall QUESTION` and `recall log` need none")
    from recall_skill.cli.browser.app import BrowseApp

    caller = current_caller()._replace(now=moment_of(now), folder=folder_of(cwd, anywhere))
    narrowing = Narrowing(since, until, project=project, platform=platform)
    app = BrowseApp(reader_at(home, profile), caller, query, narrowing)
    if plan := app.run():
        warn([f"{plan.note}, so it is reopened in this one"] if plan.note else [])
        resuming.reopen(plan)
    return 2 if app.return_code else 0
