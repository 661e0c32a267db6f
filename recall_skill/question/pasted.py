"""Text in a question that is to be looked for as it stands: an error, a quotation, a command or a path."""

import re

_LEAD = (
    r"(?i)(?:when|what|where|why|how|have|had|did|do)\b[\w' ]{0,40}?"
    r"\b(?:hit|see|seen|saw|get|got|have|had|(?:run|ran) into|encounter(?:ed)?|fix(?:ed)?|solved?|resolved?|about|for"
    r"|caused?)(?: (?:the|this|that|an?) (?:error|message|exception))?:? (?!(?:we|i|you|for)\b)"
)
_TAIL = r"(?i)(?:\s(?:before|again|earlier|previously|last time))?\s?\?+$"
_ERROR_NAME = r"(?<![\w.])[\w.]{0,200}(?:[Ee]rror|[Ee]xception|Warning|[a-z]\.[A-Z]\w{1,60}(?=: ))\b"
_ERROR = (
    rf"{_ERROR_NAME}(?:\[\w+\])?: |^(?i:fatal|panic|warning|npm err!|traceback \(most)[: ]|\bE[A-Z]{{4,12}}: "
    r"|(?i:: (?:command not found|no such file|permission denied|connection refused))"
)
_PROSE_AFTER_ERROR = frozenset("in on at from when while with during that we i you about of for was is and".split())
_QUOTED = r"""(?<![\w"])"([^"\n]{2,})"(?!\w)|“([^”\n]{2,})”|`([^`\n]{2,})`|(?<![\w'])'([^'\n]{2,})'(?![\w'])"""
_PATH = (
    r"(?:[~.]{0,2}/|[A-Za-z]:\\)[\w.@-][\w.@/\\-]*|[\w.@-]+[/\\][\w.@/\\-]*\.\w+|\w+://\S+"
    r"|[\w-]+\.(?:py|rs|go|rb|sh|ts|md|txt|ini|cfg|conf|toml|ya?ml|jsonl?|sql|csv|log|lock)"
)
_COMMAND = (
    r"^\$ |(?:^|\s)--?[a-z][\w-]*(?:[=\s]|$)|\s(?:\||&&)\s|^(?:sudo |(?:git|npm|pip|cargo|docker|kubectl|systemctl|apt)"
    r" (?:install|run|build|push|pull|rebase|commit|apply|get|restart|exec|compose|test)\b)"
)


def core_of(text: str) -> str:
    """The question without the words that only ask it."""
    text = text.strip()
    lead = re.match(_LEAD, text)
    return re.sub(_TAIL, "", text[lead.end() :]) if lead else text.rstrip("?")


def pasted_in(text: str) -> tuple[str, bool]:
    """The part of the question to look for as it stands, if any, and whether it is an error message."""
    lowered = text.lower()
    core = core_of(text)
    if ":" in text or "traceback" in lowered or "err!" in lowered:
        lines = [line.strip() for line in core.splitlines()]
        if errors := [line for line in lines if re.search(_ERROR, line)]:
            return _error_in(errors[-1]), True
    if ("error" in lowered or "exception" in lowered) and re.match(_ERROR_NAME, core, re.IGNORECASE):
        name, *after = core.lower().split()
        named = name not in ("error", "exception")
        if named and after and after[0] not in _PROSE_AFTER_ERROR and after[0] != "error":
            return core, True  # an error, retyped without its punctuation
    if set("\"'`“") & set(text) and (quoted := [max(m, key=len) for m in re.findall(_QUOTED, text)]):
        return max(quoted, key=len), False
    if set("-$|&") & set(core) or lowered.startswith(
        ("sudo", "git", "npm", "pip", "cargo", "docker", "kub", "sys", "apt")
    ):
        command = re.search(_COMMAND, core)
        if command and not re.match(r"(?i)(?:wh\w+|how|did|does|is)\b", core):
            return core.removeprefix("$ "), False
    tokens = [token.strip("?,;:!()").rstrip(".") for token in text.split() if len(token) < 1000]
    paths = [
        t
        for t in tokens
        if (t.startswith("--") and t[2:3].isalpha()) or (set("./\\") & set(t) and re.fullmatch(_PATH, t))
    ]
    return max(paths, key=len, default=""), False


def _error_in(line: str) -> str:
    """Without the quotes that it was asked in, a test runner's margin, or the asker's own words in front."""
    if wrapped := re.search(r"""(?:^|\s)([`"“])(.+)[`"”]\??$""", line):
        inner = wrapped[2]
        if re.search(_ERROR, inner) and not re.search(_ERROR, line[: wrapped.start()] + " "):
            line = inner
    named = re.search(rf"{_ERROR_NAME}: ", line)
    return line[named.start() :] if named and named[0].lower() not in ("error: ", "exception: ") else line
