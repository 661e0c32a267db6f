"""`recall hook`, without typer. An agent takes a status of 2 for an order to block the prompt, so it is always 0."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would import `enum`, a third of Python's start
import os
import sys

from recall_skill.hosts.limits import MAX_PAYLOAD_BYTES
from recall_skill.hosts.resident.client import HURRIED, Attempt
from tiers.rails.errors import RecallError

_LIFETIME_SECONDS = 10  # less than the agents are told to wait, so that they show no error


def takes(words: list[str]) -> bool:
    """One word may be a platform that a later release knows, and must not block a prompt either."""
    return len(words) == 1 and " " not in words[0]


def run_hook(arguments: list[str], *, own_process: bool = False) -> int:
    if own_process and hasattr(signal, "alarm"):
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(_LIFETIME_SECONDS)
    try:
        if output := _output(*_parsed(arguments)):
            if reconfigure := getattr(sys.stdout, "reconfigure", None):
                reconfigure(encoding="utf-8")
            print(output, flush=True)
    except BaseException as error:  # the index's panics are no `Exception`
        import contextlib

        with contextlib.suppress(OSError, ValueError):
            print(f"recall: {error if isinstance(error, RecallError) else type(error).__name__}", file=sys.stderr)
    return 0


def _parsed(arguments: list[str]) -> tuple[str, str | None, str | None]:
    """The platform, the home and the profile. Other flags are passed over, as a later release may have written them."""
    words, options, rest = [], {}, iter(arguments)
    for argument in rest:
        flag, joined, value = argument.partition("=")
        if flag in ("--home", "--profile", "-p"):
            options["--profile" if flag == "-p" else flag] = value if joined else next(rest, "")
        elif not argument.startswith("-"):
            words.append(argument)
    return words[0] if words else "", options.get("--home"), options.get("--profile")


def _output(platform: str, home: str | None, profile: str | None) -> str:
    # Read first: an agent that cannot finish writing its prompt reports a failed hook.
    payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    with Attempt(home, profile, HURRIED) as attempt:
        output: str | None = attempt.ask("hook", (platform, home, profile, payload))
        return respond(platform, home, profile, payload) if output is None else output


def respond(platform: str, home: str | None, profile: str | None, payload: bytes) -> str:
    from recall_skill.hosts import hook
    from recall_skill.hosts.environment import agent_caller
    from recall_skill.hosts.resident.warm import reader_for
    from tiers.home.location import find_home

    return hook.respond(reader_for(find_home(home, profile)), agent_caller(platform), platform, payload)
