"""Mining a corpus for the adjectives and verbs within five words of a category's name."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent
from cocoattr.catalog.models import Campaign
from discovery import candidates, corpora

WINDOW = 5
MOST_WORDS = 5_000
# Longer runs without a full stop are cut, so that memory never depends on a line's length.
LONGEST_SENTENCE = 20_000

_SENTENCE = re.compile(rf"[^.!?;。]{{1,{LONGEST_SENTENCE}}}")
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_PLAIN = re.compile(r"[^\W\d_]{2,25}(-[^\W\d_]{1,25})?")
# Neither of these is the animal, whether or not the campaign has them as categories.
_COMPOUNDS = ("hot dog", "teddy bear")
_NOT_VISUAL = re.compile(
    "be|am|is|are|was|were|been|being|have|has|had|having|do|does|did|doing|done|get|gets|got|"
    "getting|seems?|appears?|can|could|may|might|will|would|said|says?|other|next|several|many|"
    "few|more|most|much|same|such|own|various|different|first|second|third|last|nearby|only|"
    "top|front"
)


def mine(
    campaign: Campaign, path: str | Path, *, name: str = "", progress: Progress = silent
) -> dict[str, Any]:
    """Add a corpus's words to the candidates. Mining the same text again counts nothing twice."""
    names = dict(campaign.categories.filter(retired=False).values_list("id", "name"))
    if not names:
        raise UserError("The campaign has no categories to look for. Import a COCO file first.")
    miner, checksum, read = Miner(names), hashlib.sha256(), 0
    for read, (share, passage) in enumerate(corpora.passages(path, name or str(path)), 1):
        if read % 5000 == 1:
            progress(share, "Mining words")
        passage = unicodedata.normalize("NFKC", passage).lower().replace("’", "'")
        checksum.update("".join(passage.split()).encode())
        miner.read(passage)
    if not read:
        raise UserError(f"{name or path} is empty.")
    totals: Counter[str] = Counter()
    for (_, word), count in miner.counts.items():
        totals[word] += count
    top = dict(sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:MOST_WORDS])
    counts = {key: count for key, count in miner.counts.items() if key[1] in top}
    types = {word: "action" if word in miner.actions else "" for word in top}
    new = candidates.store_mined(campaign, checksum.hexdigest(), counts, types)
    return {"words": len(top), "new": new, "top": dict(list(top.items())[:30])}


class Miner:
    """Counts each word once per category that it is near, in lower-case text."""

    def __init__(self, names: Mapping[int, str]) -> None:
        from textblob.en.taggers import PatternTagger

        self.counts: Counter[tuple[int, str]] = Counter()
        self.actions: set[str] = set()
        self._tagger = PatternTagger()
        self._phrases: dict[tuple[str, ...], set[int]] = {
            form: set() for compound in _COMPOUNDS for form in _forms(compound)
        }
        for category, name in names.items():
            for form in _forms(name):
                self._phrases.setdefault(form, set()).add(category)
        self._lengths = sorted(set(map(len, self._phrases)), reverse=True)
        self._first_words = {phrase[0] for phrase in self._phrases}

    def read(self, passage: str) -> None:
        for sentence in _SENTENCE.finditer(passage):
            words = [word.removesuffix("'s") for word in _WORD.findall(sentence[0])]
            if not self._first_words.isdisjoint(words):
                self._count(words)

    def _count(self, words: list[str]) -> None:
        spans = list(self._names_in(words))
        tags = [tag for _, tag in self._tagger.tag(" ".join(words), tokenize=False)]
        starts = {start for start, _, _ in spans}
        # In "orange cat" the first word is a colour, not the fruit.
        spans = [s for s in spans if not (s[1] in starts and tags[s[1] - 1].startswith("JJ"))]
        taken = {at for start, end, _ in spans if end - start > 1 for at in range(start, end)}
        near: dict[int, set[int]] = defaultdict(set)
        for start, end, categories in spans:
            for at in (*range(max(start - WINDOW, 0), start), *range(end, end + WINDOW)):
                near[at] |= categories
            # The tagger takes "surfing" and "skiing" for nouns wherever they stand.
            after = end + (words[end : end + 1] in (["is"], ["are"]))
            if after < len(words) and tags[after] == "NN" and words[after].endswith("ing"):
                tags[after] = "VBG"
        for at, categories in near.items():
            if at < len(words) and at not in taken and tags[at].startswith(("JJ", "VB")):
                word = words[at]
                if _PLAIN.fullmatch(word) and not _NOT_VISUAL.fullmatch(word):
                    self.counts.update((category, word) for category in categories)
                    if tags[at] in ("VBG", "VBZ"):
                        self.actions.add(word)

    def _names_in(self, words: list[str]) -> Iterator[tuple[int, int, set[int]]]:
        """Where names start and end, the longest first: a hot dog is not a dog."""
        end = 0
        for start, word in enumerate(words):
            if start >= end and word in self._first_words:
                for length in self._lengths:
                    if (phrase := tuple(words[start : start + length])) in self._phrases:
                        end = start + len(phrase)
                        yield start, end, self._phrases[phrase]
                        break


def _forms(name: str) -> set[tuple[str, ...]]:
    """Singular and plural, and for a name of several words also "hot-dog" and "hotdog"."""
    from textblob.en.inflect import pluralize

    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower())
    if not words:
        return set()
    *first, last = words
    forms: set[tuple[str, ...]] = set()
    for ending in {last, pluralize(last), last + "s", last + ("ses" if last[-1] == "s" else "")}:
        forms |= {(*first, ending), *((glue.join([*first, ending]),) for glue in ("", "-"))}
    return forms
