"""The commands' names, and telling a command from a question that starts with the same word."""

# In the order of `--help`. Each is a module in `commands/` with a function `command`.
_NAMES = """setup ask browse log file resume dates tags show grep extract stats import sync
    hermes mcp hook index semantic doctor forget demo"""
COMMANDS = {name: "import_" if name == "import" else name for name in _NAMES.split()}
# These words began questions before they named commands. Each is the command only if no other words follow, or if
# its module has a function `takes(words: list[str]) -> bool` that accepts them.
ALSO_WORDS = ("setup", "sync", "hook", "log", "file", "resume", "browse")
_GENERAL = ("--help", "-h", "--version", "--install-completion", "--show-completion")
HOME_FLAGS = ("--home", "--profile", "-p")
_SWITCHES = ("--json", "--exact", "--deep", "--explain", "--strict-gate", "--anywhere", "--all-profiles")
_OF_RESUME = {"--print", "--brief"}  # with one of these, any word is an id


def command_first(arguments: list[str]) -> list[str]:
    """A bare question becomes `ask`, and `-p NAME stats`, as Hermes spells it, becomes `stats -p NAME`."""
    if arguments == ["help"]:
        return ["--help"]
    if not arguments or arguments[0] in _GENERAL:
        return arguments
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in (*HOME_FLAGS, "--json"):
        start += 2 if arguments[start] in HOME_FLAGS else 1
    if start >= len(arguments) or arguments[start] not in COMMANDS:
        return ["ask", *arguments]
    name, rest = arguments[start], arguments[start + 1 :]
    if name in ALSO_WORDS and not (takes(name, bare_words(rest)) or (name == "resume" and _OF_RESUME & {*rest})):
        return ["ask", *arguments]
    end = start + (2 if arguments[start] == "hermes" else 1)
    return [*arguments[start:end], *arguments[:start], *arguments[end:]]


def takes(name: str, words: list[str]) -> bool:
    if not words:
        return True
    place = "hooking" if name == "hook" else f"commands.{COMMANDS[name]}"  # before every prompt, so without typer
    module = __import__(f"recall_skill.cli.{place}", fromlist=["takes"])
    return hasattr(module, "takes") and bool(module.takes(words))


def bare_words(arguments: list[str]) -> list[str]:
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
