"""What a listing says of a conversation's exchanges."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from recall_skill.present.cutting import GAP
from recall_skill.reply import Gist
from tiers.exchanges import Exchange, TurnRef
from tiers.text import gist

_READ = 12  # turns, in the search for one that says something
_ROOM = 240


def request_of(exchanges: Sequence[Exchange], earlier: Sequence[Exchange] = ()) -> TurnRef | None:
    """The first that says what is wanted. "Go on" means the latest that did, among the `earlier` exchanges."""
    own = list(islice((turn for exchange in exchanges for turn in exchange.requests), _READ))
    before: Iterator[TurnRef] = (turn for exchange in reversed(earlier) for turn in reversed(exchange.requests))
    telling = (turn for turn in chain(own, islice(before, _READ)) if gist.is_request(turn.text))
    return next(telling, own[0] if own else None)


def gist_of(exchanges: Sequence[Exchange], earlier: Sequence[Exchange] = ()) -> Gist:
    request = request_of(exchanges, earlier)
    # An exchange's last reply reports on it, and the others only say what comes next.
    closing = [exchange.replies[-1] for exchange in exchanges if exchange.replies]
    replies = closing[-4:] if len(closing) > 1 else [turn for one in exchanges for turn in one.replies][-3:]
    outcome = gist.outcome([turn.text for turn in replies], _ROOM)
    return Gist(gist.request([request.text], _ROOM) if request else "", outcome)


def as_text(gists: Sequence[Gist], room: int, *, gap: bool = False) -> str:
    """As a hit's text. `gap` marks that turns were left out between a request and its outcome."""
    lines = [f"{role}: {said}" for one in gists for role, said in zip(("user", "assistant"), one, strict=True) if said]
    joint = f"\n{GAP}\n" if gap else "\n"
    left = room - len(joint) * (len(lines) - 1)
    for done, at in enumerate(sorted(range(len(lines)), key=lambda at: len(lines[at]))):  # short ones leave room
        lines[at] = gist.clipped(lines[at], max(1, left // (len(lines) - done)))
        left -= len(lines[at])
    return joint.join(lines)[:room]
