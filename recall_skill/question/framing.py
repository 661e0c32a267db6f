"""The words that only put a question, as opposed to its subject, and what they say of the answer that is wanted."""

from typing import NamedTuple

from recall_skill.question.phrases import Sentence
from recall_skill.question.stop_words import ASKING_WORDS, FUNCTION_WORDS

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
    ),
    "why": (
        "why|whyd DID (WE)",
        "^ why|whyd",
        "(me|remember|recall|know|explain|idea|clue|forgot|forget|wondering|and|but|so|out) why",
        "why $",
        "how come",
        "what|whats? DID? THE? main? reason|reasons|rationale|reasoning|motivation|thinking|justification behind|why",
        "what|whats DID? THE main? reason|reasons|rationale|reasoning|motivation|justification for|that?",
        "^ THE? reason|reasons|rationale|reasoning|motivation for|that? !field|code|column",
        "THE reason (WE)",
        "for what reason",
        "what made|led|prompted (WE) to?",
        "^ what caused|causes",
        "THE? root? cause of",
    ),
    "command": (
        "what|whats|which? DID? THE? exact|shell|terminal|cli? command|commands|one-liner|incantation to|for",
        "what|which command|commands|one-liner DID? WE? use|used|run|ran? to|for?",
        "command|one-liner DID? WE use|used|run|ran to|for?",
        "what|whats DID? THE command|one-liner|invocation that?",
        "^ THE? command|one-liner that",
        "what DID WE run|type to|for",
        "(what|whats) (was|is|the) * command again? $",
        "^ command $",
        "one liner",
        "how do|can|should|would i",
        "!fix how to !FIX",
        "^ THE? steps to|for",
    ),
    "when": (
        "^ when|whens DID (WE)",
        "^ when|whens (DID|will|exactly)",
        "^ whens",
        "(me|remember|recall|know|forgot|forget|out|idea|and|since) when DID? (WE)",
        "when DID IT $",
        "when $",
        "on? what|which day|date DID (WE)",
        "on? what|which day|date|month|year (DID)",
        "how long ago DID?",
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
        "for? THE? very? first|earliest time|thing|TALK",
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
        "at present",
        "as of now",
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
        "by the way",
        "off the top of your head",
        "any idea|ideas|clue|chance (WH|WE)",
        "what came|come out? of",
        "^ what|how DID * turn|turned up|out $",
    ),
}
# These are no terms, but a sentence needs them.
_IDLE_VERBS = (
    "(WE) end|ended|wind|wound up with|doing?",
    "(WE) settle|settled|land|landed|agree|agreed on",
    "(WE) been? work|worked|working on",
    "(WE) leave|left off",
    "(WH|any|some|this|that|the|a|same) kind|kinds|type|types|sort (of)",
    "(WE) ever|last|first? hit|encounter|encountered",
    "(WE) ever|last|first? run|ran into",
    "(WE) ever|last|first? come|came across",
    "(WE) get|got done",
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

# Words that frame a question if only such words lead up to them, as in "can you dig up our notes about".
_VERBS = frozenset(
    """agree agreed ask asked bring came catch check come conclude concluded cover covered curious deal dealt dig end
    ended exactly explain figure figured fill find finally forget forgot found get give go going got handle handled help
    jog land landed learn learned learnt like look looking made make need note noted ok okay pull recall recap refresh
    search see seen settle settled show so sorry sum summarise summarize sure think trying walk want went wonder
    wondering work worked working write wrote actually already back down eventually hi hit quick quickly really ring
    rings run ran previous prior past earlier brief briefly familiar""".split()
)
_NOUNS = frozenset(
    """background bell bells chat chats clue conclusion context conversation conversations deal decision decisions
    details discussion discussions history idea ideas info information memory mentions note notes outcome overview
    question recap record rundown scoop session sessions situation speed status story stuff summary thoughts thread
    time upshot verdict work""".split()
)
_DETERMINERS = frozenset("the a an our my your".split())
_ASKERS = frozenset(
    """what whats whatd how howd hows why when where which who we i you me us weve ive im any anything anyone please
    did do does have has is was can could remind remember tell question ring rings sorry ok okay hi hey btw ugh hmm
    thanks our""".split()
)
_ABOUT = frozenset("about regarding concerning re".split())
_WEAK_ABOUT = frozenset("on with for of around behind to into through".split())
_BEFORE_WEAK_ABOUT = _NOUNS | frozenset(
    """anything decide decided do doing done happen happened in land landed me settle settled up work worked working
    going agree agreed have got conclude concluded""".split()
)
_QUESTION_WORDS = frozenset("what whats how why when where which who whether if".split())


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
    taken = stated | idle
    for clause in clauses:
        idle.update(_lead(sentence.plain, clause, taken, len(clauses) == 1))
    for places in sentence.find("so that? i|we can|dont|do"):  # what the answer is for
        idle.update(next(range(places[0], clause.stop) for clause in clauses if places[0] in clause))
    intent = next((flag for flag in _INTENTS if flag in flags), "")
    verbs = {at for phrase in _IDLE_VERBS for places in sentence.find(phrase) for at in places}
    return Framing(flags, intent or _hinted(sentence, idle), stated, idle - stated, verbs)


def _hinted(sentence: Sentence, idle: set[int]) -> str:
    for hint, phrases in _HINTS.items():
        if any(idle.isdisjoint(places) for phrase in phrases for places in sentence.find(phrase)):
            return hint
    return ""


def is_framing(word: str) -> bool:
    """Whether the word can be part of how a question is put."""
    return word in FUNCTION_WORDS or word in ASKING_WORDS or word in _VERBS or word in _NOUNS


def _before_verbs(sentence: Sentence) -> list[tuple[str, list[int]]]:
    """ "Last" and "first" as adverbs, in "when was it last renewed" and "when did Ana first fly"."""
    found = []
    for at, word in enumerate(sentence.plain[:-1]):
        if word in ("last", "first") and not sentence.words[at].closes:
            before, after = sentence.plain[at - 1] if at else "", sentence.plain[at + 1]
            asks = sentence.plain[0] == "when" and after not in _UNITS.split("|") and not after[:1].isdigit()
            owned = (
                before in _DETERMINERS or before in ("his", "her", "their", "its", "and", "or") or before[-1:] == "s"
            )
            if (after.endswith(("ed", "written")) and before not in _DETERMINERS) or (asks and not owned):
                found.append((word, [at]))
    return found


def _lead(plain: list[str], clause: range, taken: set[int], alone: bool) -> range:
    """The words that open a clause and only lead up to its subject; all of them, if it has none."""
    run = range(
        clause.start, next((at for at in clause if not (at in taken or _frames(plain, at, clause))), clause.stop)
    )
    if _ASKERS.isdisjoint(plain[run.start : run.stop]):
        return range(0)
    if run == clause and not alone:
        return clause
    strong = (at + 1 for at in run if plain[at] in _ABOUT)
    weak = (at + 1 for at in run[1:] if plain[at] in _WEAK_ABOUT and plain[at - 1] in _BEFORE_WEAK_ABOUT)
    inner = (at for at in run[1:] if plain[at] in _QUESTION_WORDS)
    told = (at + 1 for at in run if plain[at] in ("summarise", "summarize", "recap", "explain", "remember"))
    stop = next(strong, 0) or next(weak, 0) or next(inner, 0) or next(told, 0)
    return range(run.start, stop + (0 < stop < run.stop and plain[stop] in ("for", "about", "regarding")))


def _frames(plain: list[str], at: int, clause: range) -> bool:
    word = plain[at]
    if word in FUNCTION_WORDS or word in ASKING_WORDS:
        return True
    if word in _VERBS and (at == clause.start or plain[at - 1] not in _DETERMINERS or word in ("quick", "brief")):
        return True
    return word in _NOUNS and (at + 1 == clause.stop or plain[at + 1] in FUNCTION_WORDS)
