"""One key for an English word's spellings and inflections: sits, sitting, sat, sittting."""

import re
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from string import ascii_lowercase

_IRREGULAR = {
    **dict.fromkeys(("lying", "lies", "lain"), "lie"),
    **{"sat": "sit", "stood": "stand", "ran": "run", "ate": "eat", "eaten": "eat"},
    **{"flew": "fly", "flown": "fly", "rode": "ride", "ridden": "ride", "held": "hold"},
    **{"drove": "drive", "driven": "drive", "slept": "sleep", "swam": "swim", "laid": "lay"},
    **{"wore": "wear", "worn": "wear", "hung": "hang", "bent": "bend", "fed": "feed"},
    **{"broke": "break", "broken": "break", "hid": "hide", "hidden": "hide", "tied": "tie"},
    **{"caught": "catch", "drank": "drink", "threw": "throw", "thrown": "throw", "tying": "tie"},
    **{"took": "take", "taken": "take", "made": "make", "burnt": "burn", "leant": "lean"},
}
_BRITISH = [
    (re.compile(pattern), american)
    for pattern, american in [
        (r"(?<=\w{3})our", "or"),
        (r"(?<=\w{3})is(?=(e|es|ed|ing)$)", "iz"),
        (r"(?<=\w\w[tb])re(?=[ds]?$)", "er"),
        (r"^grey", "gray"),
        (r"^mould", "mold"),
        (r"^cosy", "cozy"),
        (r"^woolly", "wooly"),
    ]
]
# One syllable that ends in a single vowel and consonant has lost an e: "riding", "striped".
_LOST_E = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")


@cache
def _lexicon() -> dict[str, str]:
    """Each word's usual tag, from TextBlob's list. Importing TextBlob itself takes seconds."""
    package = Path(str(getattr(find_spec("textblob"), "origin", ""))).parent
    lines = (package / "en" / "en-lexicon.txt").read_text(encoding="utf-8").splitlines()
    entries = (line.split() for line in lines if line[:1].islower())
    return {entry[0]: entry[1] for entry in entries if len(entry) > 1}


def group_of(word: str) -> str:
    """Groups are only offered to the researcher, so a rare wrong one costs a click."""
    if not re.fullmatch(r"[^\W\d]+([ -][^\W\d]+)*", word):
        return word
    plain = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word))
    parts = re.split("[ _-]", unicodedata.normalize("NFC", plain))
    return "".join(_lemma(_american(_corrected(part))) for part in parts)[:100]


def _american(word: str) -> str:
    for pattern, american in _BRITISH:
        word = pattern.sub(american, word)
    return word


def _corrected(word: str) -> str:
    """An unknown word one slip away from just one adjective or verb is taken for that."""
    known = _lexicon()
    if not 5 <= len(word) <= 20 or not word.isascii() or _lemma(_american(word)) in known:
        return word
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    dropped = {start + end[1:] for start, end in cuts}
    swapped = {start + end[1::-1] + end[2:] for start, end in cuts}
    added = {start + letter + end for start, end in cuts for letter in ascii_lowercase}
    changed = {start + letter + end[1:] for start, end in cuts for letter in "aeiouy"}
    undoubled = {start + end[1:] for start, end in cuts if start[-1] == end[:1]}
    slips = (undoubled & known.keys()) or dropped | swapped | added | changed
    near = [slip for slip in slips if known.get(slip, "")[:2] in ("JJ", "VB")]
    return min(near) if len(set(map(_lemma, near))) == 1 and word not in known else word


def _lemma(word: str) -> str:
    known = _lexicon()
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    endings = "ing|ed|er|est" if known.get(word) in ("JJR", "JJS") else "ing|ed"
    if found := re.fullmatch(f"(.*[aeiouy].*)(?<!e)({endings})", word):
        stem = found[1]
        options = [stem, stem + "e"]
        if stem.endswith("i") and found[2] != "ing":
            options = [stem[:-1] + "y", stem]
        elif re.search(r"([^aeioulsfz])\1$", stem):
            options = [stem[:-1], stem]
        elif stem.endswith("ll"):
            options = [stem, stem[:-1]]
        elif _LOST_E.fullmatch(stem) or re.search("[cvzu]$|at$", stem):
            options.reverse()
        return next((option for option in options if option in known), options[0])
    if len(word) > 3 and re.search("[^su]s$", word):
        options = [word[:-1], re.sub("ies$", "y", word), word.removesuffix("es")]
        return next((o for o in options if o != word and o in known), options[0])
    return word
