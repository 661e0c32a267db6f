import os

from recall_skill.cli import options
from recall_skill.cli.output.screen import warn
from tiers.home.location import find_home
from tiers.home.settings import load_settings
from tiers.reader import Reader


def command(home: options.HomeOption = None, profile: options.Profile = None) -> int:
    """Serve the recall tool to an MCP client, on stdio."""
    found = find_home(home, profile)
    load_settings(found)
    if os.isatty(0):
        warn([f"serving {found.path} on stdio. An MCP client starts this command by itself; Ctrl-D stops it"])
    from recall_skill.hosts.mcp import serve

    serve(Reader(found))
    return 0
