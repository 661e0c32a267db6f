from typing import Annotated

import typer

from recall_skill.cli import options
from recall_skill.cli.hooking import run_hook


def command(
    platform: Annotated[str, typer.Argument(help="The agent that runs it, such as claude-code.")],
    home: options.HomeOption = None,
    profile: options.Profile = None,
) -> int:
    """What an agent's prompt hook runs. It counts the turn, may inject a sure answer, and always exits 0."""
    named = {"--home": home, "--profile": profile}
    return run_hook([platform, *(f"{flag}={value}" for flag, value in named.items() if value is not None)])
