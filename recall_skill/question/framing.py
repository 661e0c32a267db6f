"""The words that only put a question, as opposed to its subject, and what they say of the answer that is wanted."""

from typing import NamedTuple

from recall_skill.question.lead_ins import DETERMINERS, lead_in
from recall_skill.question.phrases import Sentence

_NOT_NOW = "directory|dir|folder|user|users|working|account|time|date|page|file|line|row|item|tab|tag|draw"
_UNITS = "name|names|week|weekend|month|year|night|and|or"

# Each flag, and the phrases that raise it. Their words leave the question.
_FLAGS = {
    "fix": (
        "how|howd|what DID? WE ever|finally|eventually? end|ended|manage|managed|do|did? up|to? FIX IT? !up",
        "how|howd DID? WE get|got|work|worked past|around|round IT?",
        "how|howd DID? WE sort|sorted|debug|debugged|unblock|unblocked IT? out?",
        "how DID IT? get? FIX",
        "^ how DID * get|got? fixed|solved|resolved|repaired|sorted $",
        "how to FIX IT?",
        "^ DID|can|could WE ever? FIX IT?",
        "^ what fixed|solved|resolved|fixes|solves IT?",
        "what|whats DID? THE fix|solution|workaround|remedy|resolution|cure (for|to|when|we|again)",
        "what|whats DID? THE fix|solution|workaround|remedy|resolution|cure was? $",
        "^ THE? known? fix|solution|workaround|remedy for|to",
        "THE fix|workaround for",
        "^ THE? fix|solution|workaround $",
        "^ fix|fixing|solving",
        "fix|workaround $",
        "is|are|its|came|comes|come back again? $",
        "DID IT? happened|occurred|come up? before",
        "^ has|have|had * happened|occurred before $",
        "^ is|are * back again? $",
        "keeps|kept? happening|showing|popping|coming up|back? again $",
        "(what) went wrong with?",
        "how|howd DID? WE get|got rid of (IT) $",
        "^ THE? same problem|issue|error|bug|thing as? before|again? $",
        "^ what helped|worked $",
        "^ what did the trick",
        "how DID? WE make|made IT go away|stop?",
    ),
    "why": (
        "why|whyd DID (WE)",
        "why on|the earth|hell|heck DID (WE)",
        "^ why|whyd",
        "(me|remember|recall|know|explain|idea|clue|forgot|forget|wondering|and|but|so|out) why",
        "why $",
        "^ i? have? no idea|clue anymore? why",
        "how come",
        "what|whats? DID? THE? main? reason|reasons|rationale|reasoning|motivation|thinking|justification behind|why",
        "what|whats DID? THE main? reason|reasons|rationale|reasoning|motivation|justification for|that?",
        "what DID THE grounds|motive|motives|basis|excuse for|to",
        "^ THE? reason|reasons|rationale|reasoning|motivation for|that? !field|code|column",
        "THE reason (WE)",
        "for what reason",
        "explain|drove|motivated|prompted|behind THE decision|choice to",
        "what|whats DID? THE argument|case for",
        "what|whats DID? THE point|purpose of",
        "what made|led|prompted (WE) to?",
        "what was it that made|led|prompted (WE) to?",
        "^ what caused|causes !DID",
        "THE? root? cause of",
    ),
    "command": (
        "what|whats|which? DID? THE? exact|shell|terminal|cli? command|commands|one-liner|incantation to|for",
        "what|which command|commands|one-liner DID? WE? use|used|run|ran? to|for?",
        "command|one-liner DID? WE use|used|run|ran to|for?",
        "what|whats DID? THE command|one-liner|invocation that?",
        "^ THE? command|one-liner that",
        "what DID|should|can WE run|type to|for",
        "(what|whats) (was|is|the) * command again? $",
        "^ command $",
        "one liner",
        "shell|command line (to|for)",
        "how do|can i",
        "^ how to !FIX",
        "(me|remember|recall|know|forgot|forget|idea) how to !FIX",
        "(command|commands|one-liner) that? lets|let me|us|you",
        "what DID WE type|run in order to",
        "^ THE? steps to|for",
        "^ what|whats is|was? the way to !FIX",
        "^ paste|print|repeat|copy me? THE exact? command|commands|one-liner WE? use|used|run|ran? to|for",
        "(way|how|WE) * from|in|on|via THE shell|terminal|command-line $",
    ),
    "when": (
        "^ roughly|about|approximately|exactly|so|and? when|whens exactly|roughly? DID (WE)",
        "^ at|around|about? what point|time|stage DID (WE)",
        "^ when|whens (DID|will|exactly)",
        "^ whens",
        "(me|remember|recall|know|forgot|forget|out|idea|and|since) when DID? (WE)",
        "when DID IT $",
        "when $",
        "on? what|which day|date DID (WE)",
        "on? what|which day|date|week|month|year (DID)",
        "how long ago DID?",
        "how far back did",
        "THE date for|of? when",
        "^ THE? date (WE|of|when)",
    ),
    "last": (
        "THE? very? last|latest time|thing|TALK",
        "THE? most recent time|thing|TALK?",
        "most recently",
        "THE? last|latest|newest (EDIT|mention)",
        f"(WE|it|who) last !{_UNITS}",
        "!the|at|and|or|to|will|would|they|not last (DID|when)",
        "(when|what|who|where) (did|was|were|have) * last $",
    ),
    "first": (
        "!for|the THE? very? first|earliest time|thing|TALK",
        "^ (when) * for the first time",
        "THE? first|earliest|oldest (EDIT|mention)",
        f"(WE|it|who) first !{_UNITS}",
        "originally",
        "(WE) initially",
        "at first $",
        "(when|what|who|where|which) * (did|was|were|have) (WE) * first $",
    ),
    "current": (
        "!what|for|just|until|till|by|from right? now $",
        "(DID|WE|it) now !that",
        "(WH|DID) * right now",
        "currently|nowadays|presently|atm $",
        "currently|nowadays",
        "these days",
        "at the moment|present",
        "at the|this minute|instant $",
        "at present",
        "as of now|today",
        "as things|it stand|stands",
        "^ in|with|under THE current setup|version|code|state $",
        "at this point|stage|time",
        "^ after|since THE? latest|last|recent changes $",
        f"^ THE? current|latest|newest !{_NOT_NOW}|EDIT|mention|time|thing|TALK",
        f"(WH|me) * current|latest|newest !{_NOT_NOW}|EDIT|mention|time|thing|TALK",
        "^ (do|does|is|are|am|can|have|has|WH) * still",
        "^ still true|so|valid|right|current? $",
        "^ (do|does|is|are|am|can|WH) * anymore",
        "^ (do|does|is|are|am|can|WH) * any more|longer $",
    ),
    "": (
        "kind|sort of $",
        "in|from|across|throughout|during? all? our|my|THE previous|earlier|past|recent? TALK (ABOUT|where|when|WE)",
        "in|from|across|throughout|during all? our|my|an|a previous|earlier|past|recent|old? TALK|sessions $",
        "across|throughout all? our|my? TALK|sessions",
        "TALK (ABOUT)",
        "(WE) ever? chat",
        "(WE|cant|dont|not|please|cannot) recall",
        "recall (WH|WE|THE)",
        "in the end|past $",
        "in the first place",
        "a while ago|back",
        "the other day",
        "back then",
        "already $",
        "at some|one point|stage",
        "THE? last? time around|round $",
        "once more|again",
        "(me|us) up to date|speed",
        "one more thing|question|time",
        "by the way",
        "(WH) on earth",
        "(WH) in the world (DID)",
        "(WH) the hell|heck|devil|fuck",
        "off the top of your head",
        "any idea|ideas|clue|chance (WH|WE)",
        "what came|come out? of",
        "^ what became|becomes of",
        "^ what|how DID * turn|turned up|out $",
    ),
}
# These are no terms, but a sentence needs them.
_IDLE_VERBS = (
    "(WE) end|ended|wind|wound up with|doing?",
    "(WE) settle|settled|land|landed|agree|agreed on",
    "(WE) go|went on (to)",
    "(WE) been|last|first? work|worked|working on",
    "(WE) leave|left off",
    "(WH|any|some|this|that|the|a|same) kind|kinds|type|types|sort (of)",
    "(WE) ever|last|first? hit|encounter|encountered",
    "(WE) ever|last|first? run|ran into",
    "(WE) ever|last|first? come|came across",
    "(WE) get|got done",
    "^ (what) (DID) (WE) accomplish|accomplished|achieve|achieved on|in|during? $",
    "^ summarize|summarise|recap|list|show me? all? my|our|the work|activity|progress from|of|for|on|in? $",
    "(WE) get|got up to",
    "(WE) go|went over",
    "(WE) look|looked at",
)
# The words of these stay in the question.
_HINTS = {
    "fix": (
        "^ (how|what) * FIX",
        "fails|failing|failed|broke|broken|crash|crashes|crashing|crashed|hangs|hanging|erroring|throws",
        "not|doesnt|wont|isnt|stopped work|working|start|starting|load|loading|build|building",
        "times|timing|timed out",
    ),
    "fact": (
        "^ which|where|wheres|who|whos|whose|whats",
        "^ what !did|have|had|happened|about",
        "how many|much|often|long|far|big|old|large",
    ),
}
_INTENTS = ("why", "when", "fix", "command")  # where a question has two, the earlier one is its point


class Framing(NamedTuple):
    flags: set[str]
    intent: str
    stated: set[int]  # the places of words that became flags
    idle: set[int]  # and of those that say nothing
    verbs: set[int]  # and of those that say nothing, but hold the sentence together


def read_framing(sentence: Sentence) -> Framing:
    flags: set[str] = set()
    stated: set[int] = set()
    idle: set[int] = set()
    for flag, phrases in _FLAGS.items():
        for phrase in phrases:
            for places in sentence.find(phrase):
                flags.add(flag)
                (stated if flag in ("fix", "why", "command") else idle).update(places)
    for flag, places in _before_verbs(sentence):
        flags.add(flag)
        idle.update(places)
    clauses = list(sentence.clauses())
    verbs = {at for phrase in _IDLE_VERBS for places in sentence.find(phrase) for at in places}
    taken = stated | idle | verbs
    for clause in clauses:
        lead = lead_in(sentence.plain, clause, taken, stated, alone=len(clauses) == 1)
        idle.update(lead.idle)
        verbs.update(lead.verbs)
        flags.update(lead.flags)
    for places in sentence.find("so that? i|we can|dont|do"):  # what the answer is for
        idle.update(next(range(places[0], clause.stop) for clause in clauses if places[0] in clause))
    intent = next((flag for flag in _INTENTS if flag in flags), "")
    return Framing(flags, intent or _hinted(sentence, idle), stated, idle - stated, verbs)


def _hinted(sentence: Sentence, idle: set[int]) -> str:
    for hint, phrases in _HINTS.items():
        if any(idle.isdisjoint(places) for phrase in phrases for places in sentence.find(phrase)):
            return hint
    return ""


def _before_verbs(sentence: Sentence) -> list[tuple[str, list[int]]]:
    """ "Last" and "first" as adverbs, in "when was it last renewed" and "when did Ana first fly"."""
    found = []
    for at, word in enumerate(sentence.plain[:-1]):
        if word in ("last", "first") and not sentence.words[at].closes:
            before, after = sentence.plain[at - 1] if at else "", sentence.plain[at + 1]
            asks = sentence.plain[0] == "when" and after not in _UNITS.split("|") and not after[:1].isdigit()
            owned = before in DETERMINERS or before in ("his", "her", "their", "its", "and", "or") or before[-1:] == "s"
            if (after.endswith(("ed", "written")) and before not in DETERMINERS) or (asks and not owned):
                found.append((word, [at]))
    return found
