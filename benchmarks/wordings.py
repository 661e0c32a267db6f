"""Ask the same questions in ten wordings and in lower case, and print how far the results spread.

    wordings.py OUT [OUT ...] [--limit 40] [--each]

OUT holds laid-out homes, as for score.py. Each question's subject is cut out of it and put in the wordings of its kind.
A row gives the lowest and highest hit@1 and answered among those eleven, and the distance between them.
Homes are asked with the settings that they have, so one with `semantic = true` uses the models.
"""

from __future__ import annotations

import argparse
import random
import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from score import homes_in, questions_in

from recall_skill import Recall

Row = dict[str, Any]
LOWER_CASE = "the first, in lower case"
ASKING = r"(?:wh(?:at|en|ere|ich|o|y)|how|did|do|does|is|was|have|can)"
STATEMENT = rf"(?!{ASKING}\b)([^,?\"]+?)(?: again)?(?:, {ASKING}\b.*)?$"


class Kind(NamedTuple):
    labels: tuple[str, ...]  # the kinds of benchmark question that it is taken from
    subject: str  # a pattern whose last group is the subject
    wordings: str  # one a line


KINDS = {
    "pasted error": Kind(
        ("pasted-error",),
        r"(.+)",
        """{}
        when did we hit {}?
        {} is back, what did we do?
        Is {} a repeat?
        I'm staring at "{}" and I could swear we had it already
        Same old {} -- how did that get sorted?
        Search old sessions for {}
        tests just died on {}. Any prior fix?
        What was causing {} back then?
        Stuck on {} - pretty sure this isn't new""",
    ),
    "file change": Kind(
        ("file",),
        r".*?([\w./-]*\w\.[a-z]\w*)",
        """When did we last change {}?
        {} last modified
        What's the newest change we have in {}?
        In which conversation was {} last edited?
        How long ago was {} updated?
        Look up the most recent update to {}
        Find the last time anyone edited {}
        {}: when was it changed last?
        Any idea when {} was last rewritten?
        date of the last change in {}""",
    ),
    "topic": Kind(
        ("topic",),
        rf"what did we (?:do|decide) about ([^,?]+)|{STATEMENT}",
        """What did we do about {}?
        {}
        What became of {}?
        Could you fill me in on {}?
        I vaguely recall something about {}
        {} - what was the outcome there?
        Show me what you know about {}
        Haven't we been through {} already?
        Give me the highlights of {}
        Is there an earlier thread regarding {}?""",
    ),
    "fix": Kind(
        ("fix",),
        STATEMENT,
        """How did we fix {}?
        {}
        {}, what was the fix?
        {} again. How did we get it working?
        What finally cured this: {}
        I've seen this: {}. What was wrong?
        Was there a workaround for {}?
        {} - how was that dealt with?
        It's doing it again, {}
        Tell me how you resolved {}""",
    ),
    "why": Kind(
        ("why",),
        r"why did we ([^,?]+)",
        """Why did we {}?
        How come we went on to {}?
        What made us {}?
        What was it that made us {}?
        Remind me why we had to {}
        We decided to {}. Why was that?
        Why on earth did we {}?
        Can you explain why we would {}?
        What were our grounds to {}?
        No idea anymore why we agreed to {}""",
    ),
    "when": Kind(
        ("when",),
        r"(?:when|what day) did (?:we|i) (?!first|last)([^,?]+)",
        """When did we {}?
        On what date did we {}?
        How long ago did we {}?
        How recently did we {}?
        When was it that we did {}?
        Can you tell me when we did {}?
        We did {}, but when?
        Which day was it that we had to {}?
        In which week did we {}?
        So when did you actually {}?""",
    ),
    "command": Kind(
        ("command",),
        r"(?:command|how|steps) (?:to|do i) ([^,?]+)",
        """Command to {}
        How do I {}?
        What did we run to {}?
        What's the incantation to {}?
        Show me the exact command we used to {}
        I want to {}, which command was that?
        Is there a command to {}?
        Remind me how to {}
        What's the way to {} from the shell?
        Paste the command I used to {}""",
    ),
    "current": Kind(
        ("changed",),
        rf"({ASKING}\b[^,?]+?) (?:now|these days)\b",
        """{} now?
        {} these days?
        {} at the moment?
        Currently, {}?
        As it is today, {}?
        {} as of right now?
        {} at present?
        Right now, {}?
        {} nowadays?
        {} at the minute?""",
    ),
    "fact": Kind(
        ("fact", "single-hop", "information_extraction"),
        rf"({ASKING}\b[^?]+)\??$",
        """{}?
        Remind me, {}?
        Quick question: {}?
        {}, do you remember?
        I can't remember this. {}?
        {}? I think it came up before.
        Look through your memory and tell me: {}?
        Sorry to ask again, but {}?
        {}, if you know?
        Just checking - {}""",
    ),
}


def subjects(outs: list[Path], kind: Kind, limit: int) -> list[tuple[Path, Row, str]]:
    found = [
        (home, row, match[match.lastindex or 0])
        for out in outs
        for home in homes_in(out)
        for row in questions_in(home)
        if row["kind"] in kind.labels and row["sessions"] and (match := re.match(kind.subject, row["question"], re.I))
    ]
    return sorted(random.Random(0).sample(found, min(limit, len(found))), key=lambda one: one[0])


def worded(kind: Kind, subject: str) -> dict[str, str]:
    questions = {wording: wording.format(subject) for wording in map(str.strip, kind.wordings.splitlines())}
    return questions | {LOWER_CASE: next(iter(questions.values())).lower()}


def measure(kind: Kind, cases: list[tuple[Path, Row, str]]) -> dict[str, tuple[float, float]]:
    """Each wording's hit@1 and answered."""
    recalls = {home: Recall(home) for home, _, _ in cases}
    results = defaultdict(list)
    for home, row, subject in cases:
        where = {"cwd": row["cwd"]} if row.get("cwd") else {}
        for wording, question in worded(kind, subject).items():
            reply = recalls[home].ask(question, now=datetime.fromisoformat(row["now"]), **where)
            right = bool(reply.hits) and reply.hits[0].session in row["sessions"]
            results[wording].append((right, reply.outcome == "answer"))
    return {wording: (fmean(r for r, _ in both), fmean(a for _, a in both)) for wording, both in results.items()}


def spread(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f} | {max(values) - min(values):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, nargs="+")
    parser.add_argument("--limit", type=int, default=40, help="the most subjects of one kind")
    parser.add_argument("--each", action="store_true", help="print every wording's figures too")
    args = parser.parse_args()
    print("| kind | subjects | hit@1 | spread | answered | spread |\n|---|---:|---:|---:|---:|---:|")
    for name, kind in KINDS.items():
        if not (cases := subjects(args.out, kind, args.limit)):
            continue
        figures = measure(kind, cases)
        right, answered = ([both[column] for both in figures.values()] for column in (0, 1))
        print(f"| {name} | {len(cases)} | {spread(right)} | {spread(answered)} |", flush=True)
        for wording, (hit, sure) in figures.items() if args.each else ():
            print(f"| {wording} | | {hit:.2f} | | {sure:.2f} | |")


if __name__ == "__main__":
    main()
