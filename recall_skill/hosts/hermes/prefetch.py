"""recall as a prefetch: a sure answer from history, put before the model unasked."""

from counter.schema import PREFETCH
from recall_skill import pipeline
from recall_skill.caller import Caller
from recall_skill.present.date_listing import clipped
from recall_skill.reply import ANSWER
from recall_skill.request import Request
from tiers.rails.fence import fenced
from tiers.reader import Reader

MAX_CHARACTERS = 1200

_PATIENCE_SECONDS = 0.4  # for the index; the plugin gives up on the whole job after one second
_PROMPT_CHARACTERS = 2000
_BUDGET = 900
_ECHO = 26  # characters beyond the prompt: the speakers' labels and "Done."


def prefetched(reader: Reader, caller: Caller, prompt: str, injected: list[str]) -> str:
    """The block to inject, or nothing. `injected` holds the blocks that this conversation already got."""
    caller = caller._replace(kind=PREFETCH, patience=_PATIENCE_SECONDS)
    reply = pipeline.ask(reader, caller, Request(prompt[:_PROMPT_CHARACTERS], limit=1, budget=_BUDGET))
    if reply.outcome != ANSWER or reply.tier == "L0":  # hot memory is in the system prompt already
        return ""
    hit = reply.hits[0]
    source = f"({hit.session or f'{hit.source} line {hit.line}'})"
    only_echoes = prompt.strip() in hit.text and len(hit.text) < len(prompt.strip()) + _ECHO
    if only_echoes or any(source in block for block in injected):
        return ""
    return fenced(clipped(f"On {hit.date} {source}:\n{hit.text}", MAX_CHARACTERS - len(fenced(""))))
