from typing import Annotated

import typer

from recall_skill.cli import options
from recall_skill.hosts.mcp import serve


def command(
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent that asks, for the counter. Default: as it says.")
    ] = None,
    home: options.HomeOption = None,
    profile: options.Profile = None,
) -> int:
    """Serve the recall tool to an MCP client, on stdio."""
    return serve(home, profile, platform)
