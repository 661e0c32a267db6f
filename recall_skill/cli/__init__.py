"""The `recall` command: a module per command, each a thin skin on the library."""

import gc
import os
import sys

from tiers.rails.errors import OUT_OF_MEMORY, RecallError

# In the order of `--help`. Each is a module here with a function `command`.
COMMANDS = {
    **{
        name: name
        for name in (
            "setup",
            "ask",
            "browse",
            "log",
            "file",
            "resume",
            "dates",
            "tags",
            "show",
            "grep",
            "extract",
            "stats",
        )
    },
    "import": "import_",
    "sync": "sync",
    **{name: name for name in ("hermes", "mcp", "hook", "index", "semantic", "doctor", "forget", "demo")},
}
# These words began questions before they named commands. Each is the command only if no other words follow, or if
# its module has a function `takes(words: list[str]) -> bool` that accepts them.
_ALSO_WORDS = ("setup", "sync", "hook", "log", "file", "resume", "browse")
_GENERAL = ("--help", "-h", "--version", "--install-completion", "--show-completion")
_HOME_FLAGS = ("--home", "--profile", "-p")
_SWITCHES = ("--json", "--exact", "--deep", "--explain", "--strict-gate", "--anywhere", "--all-profiles")
_OF_RESUME = {"--print", "--brief"}  # with one of these, any word is an id
_HELPED = ("ask", "grep", "show", "dates", "tags", "log", "file")  # they only read, so the resident helper may run them
_NOT_HELPED = frozenset({"--help", "-h", "--all-profiles"})
_OBJECTS_PER_COLLECTION = 100_000  # imports make many objects and no garbage


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        status = run(sys.argv[1:], own_process=True)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # or Python spends 10 ms on collecting before it exits
    sys.exit(status)


def run(arguments: list[str], *, own_process: bool = False) -> int:
    """The exit status: 0 for an answer or candidates, 1 for nothing, 2 for an error."""
    try:
        return _dispatch(arguments, own_process)
    except BrokenPipeError:
        raise
    except RecallError as error:
        message = str(error)
    except MemoryError:
        message = OUT_OF_MEMORY
    except OSError as error:
        message = str(RecallError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}"))
    print(f"recall: {message}", file=sys.stderr)
    return 2


def _dispatch(arguments: list[str], own_process: bool) -> int:
    if "_RECALL_COMPLETE" not in os.environ:
        _refuse_mistyped_command(arguments)
        arguments = command_first(arguments)
    if arguments[:1] == ["hook"] and not {"--help", "-h"}.intersection(arguments):
        from recall_skill.cli.hooking import run_hook

        return run_hook(arguments[1:], own_process=own_process)
    if arguments[:1] == ["mcp"] and (flags := _only_flags(arguments[1:], (*_HOME_FLAGS, "--platform"))) is not None:
        from recall_skill.hosts.mcp import serve

        return serve(flags.get("--home"), flags.get("--profile"), flags.get("--platform"))
    if own_process and arguments and arguments[0] in _HELPED and not _NOT_HELPED.intersection(arguments):
        from recall_skill.cli.forwarding import forwarded
        from recall_skill.hosts.resident.client import Attempt

        flags = _flags(arguments[1:], _HOME_FLAGS)[0]
        with Attempt(flags.get("--home"), flags.get("--profile")) as attempt:
            status = forwarded(attempt, arguments)
            return _run_here(arguments) if status is None else status
    return _run_here(arguments)


def _run_here(arguments: list[str]) -> int:
    _finish_forgetting(arguments)
    if arguments[:1] == ["ask"] and (plain := _plain_question(arguments[1:])):
        words, options = plain
        home, profile = options.get("--home"), options.get("--profile")
        from recall_skill.cli.asking import ask_and_print
        from recall_skill.request import Request

        return ask_and_print(Request(" ".join(words)), home, profile, as_json="--json" in options)
    from recall_skill.cli.app import run_app

    return run_app(arguments)


def _finish_forgetting(arguments: list[str]) -> None:
    """Whatever the command, it first completes a `forget` that was cut short."""
    from recall_skill.writing import INTENT
    from tiers.home.location import find_home

    flags = _flags(arguments[1:], _HOME_FLAGS)[0]
    try:
        home = find_home(flags.get("--home"), flags.get("--profile"))
    except RecallError:
        return  # the command says so, if it needs a home
    if os.path.lexists(home.path / INTENT):
        from recall_skill.writing.sync import finish_forgetting

        for warning in finish_forgetting(home):
            print(f"note: {warning}", file=sys.stderr)


def command_first(arguments: list[str]) -> list[str]:
    """A bare question becomes `ask`, and `-p NAME stats`, as Hermes spells it, becomes `stats -p NAME`."""
    if arguments == ["help"]:
        return ["--help"]
    if not arguments or arguments[0] in _GENERAL:
        return arguments
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in (*_HOME_FLAGS, "--json"):
        start += 2 if arguments[start] in _HOME_FLAGS else 1
    if start >= len(arguments) or arguments[start] not in COMMANDS:
        return ["ask", *arguments]
    name, rest = arguments[start], arguments[start + 1 :]
    if name in _ALSO_WORDS and not (_takes(name, _bare_words(rest)) or (name == "resume" and _OF_RESUME & {*rest})):
        return ["ask", *arguments]
    end = start + (2 if arguments[start] == "hermes" else 1)
    return [*arguments[start:end], *arguments[:start], *arguments[end:]]


def _takes(name: str, words: list[str]) -> bool:
    if not words:
        return True
    place = "hooking" if name == "hook" else f"commands.{COMMANDS[name]}"  # before every prompt, so without typer
    module = __import__(f"recall_skill.cli.{place}", fromlist=["takes"])
    return hasattr(module, "takes") and bool(module.takes(words))


def _bare_words(arguments: list[str]) -> list[str]:
    """What is neither an option nor, as far as can be told without the command's parser, an option's value."""
    words: list[str] = []
    rest, valued = iter(arguments), False
    for argument in rest:
        if argument == "--":
            words += rest
        elif not (valued or argument.startswith("-")):
            words.append(argument)
        valued = argument.startswith("-") and "=" not in argument and argument not in _SWITCHES
    return words


def _flags(arguments: list[str], names: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    """The values of these options, and all the other arguments."""
    flags: dict[str, str] = {}
    others: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        flag, joined, value = argument.partition("=") if argument.startswith("--") else (argument, "", "")
        if argument == "--":
            others += [argument, *rest]
        elif flag in names and (given := value if joined else next(rest, None)) is not None:
            flags["--profile" if flag == "-p" else flag] = given
        else:
            others.append(argument)
    return flags, others


def _only_flags(arguments: list[str], names: tuple[str, ...]) -> dict[str, str] | None:
    flags, others = _flags(arguments, names)
    return None if others else flags


def _plain_question(arguments: list[str]) -> tuple[list[str], dict[str, str]] | None:
    """The words and options of the usual question, which so skips importing typer, a fifth of its time."""
    options, others = _flags(arguments, _HOME_FLAGS)
    words = [word for word in others if word != "--json"]
    if any(word.startswith("-") for word in words):
        return None
    return words, options | ({"--json": ""} if "--json" in others else {})


def _refuse_mistyped_command(arguments: list[str]) -> None:
    if command_first(arguments) != ["ask", *arguments]:
        return
    valued: tuple[str, ...] = (*_HOME_FLAGS, "--days", "--to", "--before", "--since", "--until", "--tag")
    valued += ("--limit", "--budget", "--now", "--cwd", "--project", "--platform", "--branch", "--file")
    before = ["", *arguments]
    words = [word for word, last in zip(arguments, before, strict=False) if word[:1] != "-" and last not in valued]
    if len(words) != 1 or " " in words[0] or "--" in arguments:
        return
    word = words[0]
    if word in COMMANDS:
        raise RecallError(f"options go after the command: `recall {word} …`. To search: `recall ask {word}`")
    # One edit changes two letters of the set at most. Few words come that near, and the others save the import.
    if not (near := [name for name in COMMANDS if name not in _ALSO_WORDS and len(set(name) ^ set(word)) <= 2]):
        return
    from tiers.text.edits import one_edit_apart

    if meant := [name for name in near if one_edit_apart(word, name)]:
        raise RecallError(f"no command {word!r}; did you mean `recall {meant[0]}`? To search: `recall ask {word}`")
