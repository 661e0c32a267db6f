"""Every weight. The fitted ones ship in `weights.json`, and `benchmarks/fit.py` fits them again."""

import functools
from pathlib import Path

import orjson

FILE = Path(__file__).with_name("weights.json")

# What each input measures. All are shares of the question or of the best rival, never raw counts or
# BM25 scores, so that they mean the same in a home of 20 conversations and in one of 10,000.
INPUTS = {
    "window": "the question's rare words stand within three turns",
    "turn": "one short turn holds them, compared with the best rival's",
    "user": "the user's own turn holds them",
    "subject": "several turns are close in meaning",
    "whole": "the conversation as a whole is about them",
    "pairs": "words stand side by side as in the question",
    "opening": "they come at the start of the conversation",
    "length": "the length of the best turn",
    "sentence": "one sentence of the episode holds them",
    "coverage": "how much of the question's rare words it holds",
    "date": "it is on or near the date asked for",
    "meaning": "a turn is close in meaning",
    "both": "one turn is close in meaning and in words",
    "gist": "its episode, or with none its best turn, is close in meaning",
    "share": "its share of the score among all rivals",
    "lead": "its lead over the runner-up",
    "closer": "how much closer in meaning it is than any rival",
    "clear": "one passage holds the rare words, and no rival's does: the product of the two",
    "held": "how many of the question's words that passage holds",
    "rare": "how many of those are rare in this home",
    "specific": "even the commonest word of the question narrows the search",
    "alone": "it holds every word, and nothing else comes near",
    "unknown": "words of the question that occur nowhere in the home",
    "off_date": "it is far from the date asked for",
    "exact": "it holds the text, word for word",
    "whole_text": "it holds the text as it stands, and not as part of a longer name",
    "bias": "",
}

# Set by reasoning, since the public data has too few such cases to fit them.
THEME = 3.0  # a tagged conversation is about the theme; another only mentions it
LATER = 0.15  # within this much score, and with the same words, the later statement comes first
LATER_WHOLE = 0.5  # or within this much, if its turn is as good and those are all the words of the question
LATER_STANDING = 1.5  # or this much, if they are most of them and it asks what is so, not what happened
WORDS_BESIDE_MEANING = 0.5  # what a turn's words add to its likeness of meaning
HALF_LENGTH = 1000  # characters at which a turn's words count half: a long text holds many by chance
HALF_DAYS = 3  # days from the named date at which it counts half: people misremember
GOOD = 0.9  # for "first" and "last", a match counts if it holds this much of what the best does
RIVAL = 0.7  # a source that holds all the words is alone if no other holds this much
LONE = 0.8  # the least confidence in such a source, even in a home too small for rarity to mean anything
HALF_HELD = 0.65  # the most confidence in a source that holds half of the question, or lacks its name or number
SAME_MEANING = 0.5  # unless a turn is at least this close in meaning
MARGIN = 0.09  # a fitted chance must pass 0.7 by this much to be stated as 0.7
HOT_ON_PAST = 0.5  # hot memory says what is, so it can only half answer what happened

# The relevance floor, chosen so that questions asked of the wrong home find nothing. Any one will do.
FLOOR = 0.47  # words in one spoken turn, over the root of the number asked
UNKNOWN_COST = 0.2  # taken off that, times the share of the question that the home has never seen
WINDOW_FLOOR = 0.4  # `window`
NEARLY_ALL = 0.85  # coverage in one passage, however long: a log may be the only place that has the words
HALF_FLOOR = 0.25  # coverage that half of the words must reach, in a note or in a young home
MEANING_FLOOR = 0.35  # the likeness at which a turn is a hit without sharing a word
TERSE_MEANING_FLOOR = 0.25  # for a question of one or two content words, which is less like any whole turn
NAMELESS_FLOOR = 0.6  # but a source with none of the names in the question needs this coverage too
RUNNER_UP_FLOOR = 0.15  # once there is a hit, a runner-up need only hold this much of what the best does


@functools.cache
def fitted() -> dict[str, dict[str, float]]:
    models: dict[str, dict[str, float]] = orjson.loads(FILE.read_bytes())
    return models


def weighed(model: str, inputs: dict[str, float]) -> float:
    return sum(weight * inputs.get(name, 0.0) for name, weight in fitted()[model].items())
