"""What a name that does not exist was probably meant to be."""

from collections.abc import Collection

from tiers.notices import Kind
from tiers.view import View

_LISTED = 8
# What other programs call recall's arguments.
SYNONYMS = {
    word: name
    for name, words in {
        "question": "query q text search prompt",
        "since": "after from start start_date",
        "until": "before to end end_date",
        "project": "repo repository",
        "platform": "agent source",
        "file": "path file_path filename",
        "open": "session session_id id date",
    }.items()
    for word in words.split()
}


def likely(typed: str, names: Collection[str]) -> str | None:
    """A slip of one of `names`, or a part of it. The earlier name wins."""
    import difflib

    typed, lowered = typed.lower()[:100], {name.lower(): name for name in reversed(list(names))}
    slips = difflib.get_close_matches(typed, lowered, 1, 0.75)
    parts = (name for name in reversed(lowered) if min(len(typed), len(name)) > 2 and (typed in name or name in typed))
    return lowered.get(slips[0] if slips else next(parts, ""))


def note_unknown_names(view: View) -> None:
    """A chat is told nothing, not even whether a name exists."""
    if view.audience.chat or view.log.has(Kind.INDEX_BUILDING) or view.catalog.searched().sessions:
        return
    for kind in ("project", "platform", "branch"):
        if not (typed := getattr(view.filters, kind)):
            continue
        names = view.catalog.names(kind) | (view.catalog.names("agent") if kind == "platform" else {})
        if (typed.lower() if kind == "project" else typed) in names:
            continue
        known = ", ".join(list(names)[:_LISTED]) + " and more" * (len(names) > _LISTED)
        meant = likely(typed, names)
        view.log.note(
            Kind.UNKNOWN_NAME, kind, typed, f"; did you mean “{meant}”?" if meant else known and f"; try {known}"
        )
