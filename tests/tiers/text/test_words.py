"""Text to terms."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiers.text import words


@pytest.mark.parametrize(
    ("text", "terms", "extras"),
    [
        ("held at 15.2.6.", "hold at 15 2 6", "15.2.6 15.2"),
        ("v15.2.6", "15 2 6", "15.2.6 15.2"),
        ("10.0.7.40:8080", "10 0 7 40 8080", "10.0.7.40"),
        ("python3.11", "python3 11", "3.11 python 3"),
        ("took 3.5s", "take 3 5s", "3.5 5 s"),
        ("“2.4”", "2 4", "2.4"),
        ("item 1. 2 more", "item 1 2 more", ""),
        ("parseFlags", "parseflag", "pars flag"),
        ("C++ 75%", "c 75", "c++ 75%"),
        ("9f02c6d1a4ed", "9f02c6d1a4ed", ""),
        ("数据库", "数据 据库", "数 据 库"),
        ("पानी पान", "पानी पान", ""),
        ("வணக்கம்", "வணக்கம்", ""),
        ("done✔️ next", "done next", ""),
        ("x" * 65, "", ""),
    ],
)
def test_terms_and_extra_terms(text, terms, extras):
    assert (words.terms(text), words.extra_terms(text)) == (terms.split(), extras.split())
    assert words.indexed(text).split() == f"{terms} {extras}".split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("كِتَاب", "كتاب"),
        ("كتـاب", "كتاب"),
        ("أحمد", "احمد"),
        ("שָׁלוֹם", "שלום"),
        (unicodedata.normalize("NFD", "Größe Tür 한국 мой"), "Größe Tür 한국 мой"),
        ("İzmir", "izmir"),
        ("ISPARTA", "ısparta"),
        ("ΟΔΟΣ", "οδός"),
        ("ёлка", "елка"),
        ("Rech\u00adnung", "Rechnung"),
        ("colours colourful behavioural favourite neighbourhood", "colors colorful behavioral favorite neighborhood"),
        (
            "organisation optimised serialiser initialising realise",
            "organization optimized serializer initializing realize",
        ),
        ("analysed centre licence catalogue grey cancelled", "analyzed center license catalog gray canceled"),
        ("metres kilometres litre theatre defence artefacts", "meters kilometers liter theater defense artifacts"),
    ],
)
def test_spellings_that_meet(one, other):
    assert words.terms(one) == words.terms(other) != []


def test_words_that_only_look_british_keep_their_stems():
    assert (
        words.terms("promise exercise surprise otherwise four hour")
        == "promis exercis surpris otherwis four hour".split()
    )


@settings(max_examples=200, derandomize=True)
@given(st.text(st.sampled_from("aZv019.+#% _\x01éİि्数ー\u0301\u200d\ud800") | st.characters(), max_size=30))
def test_every_reading_of_a_text_agrees(text):
    terms, indexed = words.terms(text), words.indexed(text).split()
    assert indexed[: len(terms)] == terms
    assert set(indexed) == set(words.present(text)) == {*terms, *words.extra_terms(text)}
