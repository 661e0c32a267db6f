"""The command that a question was probably meant to be. It runs for every short question, so it imports little."""

from recall_skill.cli.names import ALSO_WORDS, COMMANDS, bare_words, takes
from tiers.text.edits import one_edit_apart

# Options that people type without their dashes, or by another name.
OPTIONS = {
    "setup": {"undo": "--undo", "uninstall": "--undo", "remove": "--undo", "dry-run": "--dry-run", "yes": "--yes"}
    | {"prefetch": "--prefetch", "json": "--json"},
    "resume": {"print": "--print", "brief": "--brief"},
    "log": {"json": "--json"},
    "sync": {"json": "--json"},
}

_MOST_WORDS = 6
_NEED_WORDS = ("file", "resume")
_TAKE_AN_ID = ("show", "forget", "extract")
_SHORTEST_SLIP = 4  # letters; a shorter word is one edit from too many
_DATE_WORDS = """last this past since week weeks month months year days today yesterday monday tuesday wednesday
    thursday friday saturday sunday january february march april june july august september october november
    december""".split()


def hint(arguments: list[str]) -> str | None:
    """`arguments` are those of a bare question."""
    words = bare_words(arguments)
    if not 0 < len(words) <= _MOST_WORDS or "--" in arguments or not (meant := _command_in(words)):
        return None
    import shlex

    from tiers.rails.masks import one_line

    options = list(arguments)
    for word in words:
        options.remove(word)
    return one_line(f"that was searched for as a question; did you mean `{shlex.join(['recall', *meant, *options])}`?")


def _command_in(words: list[str]) -> list[str] | None:
    first, *rest = words
    if first == "help":
        return [*rest, "--help"] if len(rest) == 1 and rest[0] in COMMANDS else None
    for name in COMMANDS:
        if name in ("ask", "hook") or not (first.lower() == name or one_edit_apart(first, name)):
            continue
        if name not in ALSO_WORDS:
            # "slow query" is one edit from a command too. Two letters swapped are seldom a word.
            by_id = name in _TAKE_AN_ID and takes("resume", rest)
            if by_id or (first != name and sorted(first) == sorted(name)):
                return [name, *rest]
        elif (mended := _mended(name, rest)) is not None:
            return [name, *mended]
    return None


def _mended(name: str, words: list[str]) -> list[str] | None:
    """The words as that command would take them."""
    options = OPTIONS.get(name, {}) | {"help": "--help"}
    meant = [options.get(_slip_of(word, list(options))) for word in words]
    flags = [flag for flag in meant if flag]
    rest = [word for word, flag in zip(words, meant, strict=True) if not flag]
    if not rest:
        return flags if name not in _NEED_WORDS or flags == ["--help"] else None
    if name == "log" and not takes(name, rest):
        rest = [_slip_of(word, _DATE_WORDS) for text in rest for word in text.split()]
    return [*rest, *flags] if takes(name, rest) else None


def _slip_of(word: str, known: list[str]) -> str:
    """Or else the word itself."""
    if word in known or len(word) < _SHORTEST_SLIP:
        return word
    return next((one for one in known if one_edit_apart(word.lower(), one)), word)
