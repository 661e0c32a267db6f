"""A read of the home that leaves its rows in the counter."""

from collections.abc import Callable

from counter.schema import AGENT, PERSON
from counter.writer import TierRead, Verdict, record_question
from recall_skill.reply import Reply
from tiers.reader import Reader
from tiers.view import Filters, View


def counted_read(
    reader: Reader,
    caller: str | None,
    question: str,
    read: Callable[[View], Reply],
    filters: Filters | None = None,
    *,
    judged: bool = False,
    own: bool = False,
) -> Reply:
    """`judged` marks a question that the gate decided, as opposed to a tier read by hand."""
    reply = reader.read(read, filters or Filters(), with_own=own)
    reads = [TierRead(step.tier, step.results, step.ms) for step in reply.trail]
    count(reader, caller, question, reads, Verdict(reply.outcome, reply.tier, reply.stop) if judged else None)
    return reply


def count(
    reader: Reader, caller: str | None, question: str, reads: list[TierRead], verdict: Verdict | None = None
) -> None:
    # Hermes names its session in the environment of each command that the agent runs.
    by_agent = any(reader.variables.get(f"HERMES_SESSION_{name}") for name in ("ID", "KEY", "PLATFORM"))
    caller = caller or (AGENT if by_agent else PERSON)
    record_question(reader.home.path, reader.home.agent, caller, question, reads, verdict or Verdict())
