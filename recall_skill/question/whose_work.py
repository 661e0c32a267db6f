"""A question that is only a date and a name: "what did I do in shop last week?", "what did codex do yesterday?"."""

import re
from datetime import date

from recall_skill.question.parse import Question, parse_question

_LONGEST = 200  # characters
_NAME = r"(claude code|\w[\w.-]*\w)"
# "About shop" is no such form: there the name is the topic.
_FORMS = (
    (rf"\b(?:in|on|for|with) (?:the )?{_NAME}(?: (?:project|repo|repository))?\b", ""),
    (rf"\b(?:did|has) {_NAME}(?= (?:do|done|work|worked|get)\b)", "did we"),
)


def without_name(question: Question, today: date) -> tuple[str, Question] | None:
    """The name, which may be of no project or agent, and the question that is left."""
    text = question.text.lower()
    if not (question.dates and question.terms) or question.literal or len(text) > _LONGEST:
        return None
    for form, stand_in in _FORMS:
        for found in re.finditer(form, text):
            rest = parse_question(text[: found.start()] + stand_in + text[found.end() :], today)
            if rest.spans == question.spans and not rest.terms:
                return found[1].replace(" ", "-"), rest
    return None
