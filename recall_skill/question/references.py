"""Things that a question names exactly: a file, a session, a number."""

import re

from recall_skill.question.lead_ins import is_framing
from recall_skill.question.phrases import PASTED, Sentence

_EXTENSIONS = frozenset(
    """astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv dart db docx env erl ex exs go gradle graphql h
    hcl hpp hs htm html ini ipynb java jpeg jpg js json jsonc jsonl jsx kt kts less lock log lua md mdc mdx mjs mk ml
    mod mts nix pdf php pl plist png pptx prisma properties proto ps1 py pyi r rb rs rst sass scala scss service sh sql
    sqlite sum svelte svg swift tex tf tfvars toml ts tsv tsx txt vue xlsx xml yaml yml zig zip zsh""".split()
)
_BARE_NAMES = frozenset(
    """brewfile caddyfile codeowners containerfile dockerfile gemfile jenkinsfile justfile makefile pipfile podfile
    procfile rakefile taskfile vagrantfile""".split()
)
_DOCUMENTS = frozenset("changelog contributing license readme".split())  # files only where one is said to change
_PRODUCTS = frozenset(
    "node.js next.js nuxt.js vue.js react.js three.js d3.js chart.js express.js nest.js .net e.g i.e".split()
)
_HOSTS = frozenset("com org net io dev ai app edu gov co".split())

_CHANGING = (
    "change|changed|changes|changing|edit|edited|edits|editing|touch|touched|touching|modify|modified|modifying"
    "|modification|modifications|update|updated|updates|updating|write|wrote|written|rewrite|rewrote|rewritten"
    "|patch|patched|alter|altered|tweak|tweaked|revise|revised|revision|refactor|refactored|create|created|creation"
)
_CHANGE_PHRASES = (
    f"make|made? THE? recent? {_CHANGING} made|done?",
    "work|worked|working|mess|messed|fiddle|fiddled on|with|in",
    "history|commit|commits of|for|to",
    "history $",
    "(WE|was|were) last|first? add|added",
)
_NOT_CHANGING = (
    "mention|mentioned|mentions|read|discuss|discussed|talk|talked|say|says|said",
    "how do|does|can|should|to",
    "^ do|does|should|can|is|will !you",
)
_HEX = "0123456789abcdef"
_SHORTEST_ID = 8
_SESSION = r"(?:[a-z]+_(?:[0-9a-f]+_)?)?\d{8}_\d{1,6}(?:_[0-9a-f]*)?|[0-9a-f]{8}(?:-[0-9a-f]{0,12}){1,4}"


def file_in(text: str) -> str:
    """The path or file name in the text, as it was typed, if there is one."""
    names = [_bare(word) for word in text.split() if len(word) < 1000]
    sure = [name for name in names if _is_file(name.lower())]
    if not sure and (maybe := [name for name in names if _may_be_file(name.lower())]):
        sentence = Sentence(text.replace(maybe[0], PASTED))
        changing = f"{_CHANGING}|work|worked to|of|in|on? THE? {PASTED}"
        if sentence.has(f"{changing} $", f"{changing} file|folder|in", f"{PASTED} last|first? {_CHANGING}|file"):
            return maybe[0]
    return max(sure, key=len, default="")


def change_asked(sentence: Sentence, idle: set[int]) -> set[int]:
    """The places of the words that ask about a change to a file; none if it asks something else."""
    places = {at for phrase in _CHANGE_PHRASES for found in sentence.find(phrase) for at in found}
    if not places or sentence.has(*_NOT_CHANGING):
        return set()
    asking = (at for at, word in enumerate(sentence.plain) if word in ("file", "date", "made") or is_framing(word))
    subject = [at for at, word in enumerate(sentence.plain) if at not in places and PASTED not in word]
    return places.union(subject) if set(subject) <= set(asking) | idle else places


def session_in(plain: list[str]) -> str:
    """A session's id, or the start of one. Digits alone are one only if they stand alone, or are called so."""
    for at, word in enumerate(map(_bare, plain)):
        if len(word) < _SHORTEST_ID or word.isalpha():
            continue
        if word.isdigit():
            if len(plain) == 1 or plain[at - 1] in ("session", "conversation", "chat"):
                return word
        elif not word.strip(_HEX) or (word[-1] in f"{_HEX}_-" and _has_digit(word) and re.fullmatch(_SESSION, word)):
            return word
    return ""


def is_number(term: str) -> bool:
    """A number, a version or a code such as f28, ts2345, 15s or a hash; not a name such as e2e or web3auth."""
    if not _has_digit(term):
        return False
    letters = "abcdefghijklmnopqrstuvwxyz"
    digits = term.rstrip(f"{letters}%") if term[0].isdigit() else term.lstrip(letters)
    return (len(term) - len(digits) <= 3 and digits.replace(".", "").isdigit()) or (
        len(term) > 6 and not term.strip(_HEX)
    )


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _bare(word: str) -> str:
    """Without the punctuation around it, a possessive, or a line number."""
    word = word.lstrip("(\"'`“‘<").rstrip("?,;:!.)\"'`”’>").removesuffix("'s").removesuffix("’s")
    word = word[1:] if word[:1] == "@" and "." in word else word
    while (cut := word.rpartition(":"))[0] and cut[2].isdigit():
        word = cut[0]
    return word


def _is_file(word: str) -> bool:
    if "://" in word or word in _PRODUCTS or word.startswith("-") or not set("=(,").isdisjoint(word):
        return False
    folder, _, name = word.replace("\\", "/").rpartition("/")
    stem, dot, extension = name.rpartition(".")
    if name.partition(".")[0] in _BARE_NAMES:
        return True
    if dot and extension[:1].isalpha() and extension.replace("-", "").replace("_", "").isalnum():
        return extension in _EXTENSIONS or not stem or stem[0] == "." or bool(folder and extension not in _HOSTS)
    return word.startswith(("./", "../", "~/")) or word[1:3] == ":\\" or (word[:1] == "/" and bool(folder))


def _may_be_file(word: str) -> bool:
    extension = word.rpartition(".")[2] if "." in word else ""
    named = extension[:1].isalpha() and extension.isalnum() and extension not in _HOSTS and word not in _PRODUCTS
    return word in _DOCUMENTS or ("://" not in word and (named or ("/" in word.strip("/") and word[0] != "@")))
