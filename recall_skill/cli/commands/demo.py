import shlex
import tempfile
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from counter.report import read_report
from recall_skill import pipeline
from recall_skill.caller import Caller
from recall_skill.cli import options
from recall_skill.cli.commands import stats
from recall_skill.cli.output.replies import ReplyScreen
from recall_skill.cli.output.screen import print_json
from recall_skill.request import Request
from recall_skill.writing import sample_home
from tiers.home.location import Home
from tiers.reader import Reader


def command(
    question: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help="Your own question, in place of the usual few.")
    ] = None,
    as_json: options.Json = False,
    home: Annotated[str | None, typer.Option("--home", hidden=True)] = None,
    profile: Annotated[str | None, typer.Option("--profile", "-p", hidden=True)] = None,
) -> int:
    """Try recall on a small invented home in a temporary folder. Your own home is never touched."""
    with tempfile.TemporaryDirectory(prefix="recall-demo-") as folder:
        reader = Reader(Home(Path(folder).resolve(), "demo", "demo"))
        sample_home.fill(reader.home, date.today())
        questions = [" ".join(question)] if question else sample_home.QUESTIONS
        replies = {text: pipeline.ask(reader, Caller(), Request(text, budget=1000)) for text in questions}
        report = read_report(reader.home.path, 7, datetime.now())
    if as_json:
        print_json({"replies": [reply.to_dict() for reply in replies.values()], "stats": report.to_dict()})
        return 0
    screen = ReplyScreen(commands=False)
    for text, reply in replies.items():
        screen.line(("$ recall ", "dim"), (shlex.quote(text), "bold"), hang=2)
        screen.reply(reply)
        screen.notes(reply.warnings)
        screen.line()
    screen.line(("$ recall ", "dim"), ("stats", "bold"))
    report.file = None
    stats.headline(screen, report)
    stats.answering_tiers(screen, report)
    screen.line()
    screen.line("Next: ", ("recall hermes install", "green"), ", or ", ("recall import ~/.claude/projects", "green"))
    screen.show(page=False)
    return 0
