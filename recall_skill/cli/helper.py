"""The resident helper's program: python -m recall_skill.cli.helper HOME [IDLE_SECONDS]

Each job is the very code that its caller would have run, so replies, rails and counter rows cannot differ.
"""

import gc
import sys
from typing import Any

from recall_skill import cli
from recall_skill.cli import app, hooking
from recall_skill.cli.output import relay
from recall_skill.hosts import mcp_calls
from recall_skill.hosts.hermes import bridge
from recall_skill.hosts.resident.server import serve
from recall_skill.hosts.resident.warm import reader_for
from tiers.home.location import find_home


def _command(payload: tuple[list[str], dict[str, relay.Stream]]) -> tuple[int, list[relay.Piece]]:
    arguments, streams = payload
    with relay.collected(streams) as pieces:
        return cli.run(arguments), pieces


def _mcp(call: dict[str, Any]) -> tuple[str, bool]:
    return mcp_calls.answer(reader_for(find_home(*call["home"])), call)


def main(home: str, *idle_seconds: str) -> None:
    app.build(["ask", "grep", "show"])
    for module in ("rich.console", "recall_skill.hosts.hook", "recall_skill.hosts.prefetch"):
        __import__(module)
    gc.freeze()
    jobs = {"command": _command, "mcp": _mcp, "bridge": bridge.answer, "hook": lambda given: hooking.respond(*given)}
    serve(find_home(home), jobs, *map(float, idle_seconds))  # type: ignore[arg-type]


if __name__ == "__main__":
    main(*sys.argv[1:])
