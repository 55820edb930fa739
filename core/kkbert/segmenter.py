"""Words and their parts of speech: pkuseg where its model is installed, and rjieba until then."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from core.common.cache import FrozenCache
from core.common.errors import UserError
from core.common.files import file_digest, text_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.kkbert.text import Span, stands_alone

RJIEBA = "rjieba"
PKUSEG = "pkuseg"
MODEL_VARIABLE = "MEDROUNDS_PKUSEG_MODEL"

STOP_WORDS = frozenset(Path(__file__).with_name("stop_words.txt").read_text("utf-8").split())
# Conjunctions, adverbs, interjections, numbers, sounds, prepositions, measures, pronouns,
# particles and punctuation, by the first letter of jieba's tag.
_FUNCTION_TAGS = frozenset("cdemopqruxy")


class Word(NamedTuple):
    """A word, its position in the text, and jieba's part-of-speech tag."""

    text: str
    start: int
    tag: str

    @property
    def end(self) -> int:
        """The position just after the word."""
        return self.start + len(self.text)

    @property
    def is_content(self) -> bool:
        """False for function words, punctuation and stop words."""
        is_function = self.tag[0] in _FUNCTION_TAGS and self.tag != "eng"
        return not is_function and self.text not in STOP_WORDS


def medicine_folder() -> Path:
    """Where pkuseg itself keeps its medicine model."""
    return Path(os.environ.get("PKUSEG_HOME", "~/.pkuseg")).expanduser() / "medicine"


def _installed_models() -> list[Path]:
    named = os.environ.get(MODEL_VARIABLE)
    if named and not (Path(named) / "weights.npz").exists():
        raise UserError(
            tr(
                "{variable} names {folder}, which holds no pkuseg model (weights.npz).",
                variable=MODEL_VARIABLE,
                folder=named,
            )
        )
    folders = [Path(named)] if named else []
    return [folder for folder in [*folders, medicine_folder()] if (folder / "weights.npz").exists()]


@cache
def _model_name(folder: Path) -> str:
    return f"{PKUSEG}:{file_digest(folder / 'weights.npz')[:12]}"


def segmenter_name(wish: str | None = None) -> str:
    """The full name of the segmenter `wish`, or of the best one installed.

    A pkuseg name ends in its model's hash, so a trained version never runs with another model.
    Raises a `UserError` if the segmenter is unknown or not installed.
    """
    if wish == RJIEBA:
        return RJIEBA
    names = [_model_name(folder) for folder in _installed_models()]
    if wish is None:
        return next(iter(names), RJIEBA)
    if not wish.startswith(PKUSEG):
        raise UserError(
            tr(
                "There is no segmenter “{name}”. Choose from: {one}, {other}.",
                name=wish,
                one=PKUSEG,
                other=RJIEBA,
            )
        )
    for name in names:
        if name.startswith(wish):
            return name
    raise UserError(
        tr(
            "The segmenter “{name}” is needed, and its model is not installed. Run "
            "`medrounds fetch pkuseg`, name the model's folder in {variable}, or train "
            "anew with another.",
            name=wish,
            variable=MODEL_VARIABLE,
        )
    )


_loading = threading.Lock()


def _cutter(name: str) -> Callable[[str], list[str]]:
    import rjieba

    with _loading:  # pkuseg passes a model's folder to its parts through a global.
        return rjieba.cut if name == RJIEBA else _pkuseg(name)


@cache
def _pkuseg(name: str) -> Callable[[str], list[str]]:
    import spacy_pkuseg

    folder = next(folder for folder in _installed_models() if _model_name(folder) == name)
    model = spacy_pkuseg.pkuseg(str(folder))
    # Given a folder, pkuseg leaves out the word list that comes with a domain's model.
    if lists := list(folder.glob("*_dict.pkl")):
        model.postprocesser.other_words |= spacy_pkuseg.Postprocesser(None, lists).other_words
    return model.cut


@lru_cache(maxsize=50_000)
def _tag(word: str) -> str:
    """A word that jieba would split takes its last part's tag, as Chinese compounds do."""
    import rjieba

    return rjieba.tag(word)[-1][1] or "x"


@lru_cache(maxsize=2)
def _dictionary(terms: frozenset[str]) -> AhoCorasick:
    longer = [term for term in terms if len(term) > 1]
    # This kind is the quickest to build, which a user waits for after adding a term.
    kind = Implementation.NoncontiguousNFA
    return AhoCorasick(longer, MatchKind.LeftmostLongest, False, kind)


class Segmenter:
    """Cuts folded text, keeping `terms` whole, leftmost and longest first.

    That is the rule of pkuseg's user dictionary. It is applied here so that it serves both
    segmenters, and so that a new term needs no reloading of the model.
    """

    def __init__(self, name: str, terms: Iterable[str] = ()) -> None:
        self.name = name
        self.terms = frozenset(terms)
        self._dictionary = _dictionary(self.terms)
        self._store: FrozenCache | None = None

    def words(self, text: str) -> list[Word]:
        """Cut a folded text into tagged words. Joined together, they give the text back."""
        ends = self._store.held(self._key(text)) if self._store else None
        stops = (np.flatnonzero(self._ends(text) if ends is None else ends) + 1).tolist()
        pieces = ((text[start:end], start) for start, end in zip([0, *stops], stops, strict=False))
        # jieba tags 感冒 and 发烧 as verbs, which would keep them out of noun phrases.
        return [Word(word, at, "n" if word in self.terms else _tag(word)) for word, at in pieces]

    def fill_cache(self, texts: Sequence[str], cache: Path, progress: Progress = silent) -> None:
        """Store these texts' cuts in `cache`, which `words` then reads. Only pkuseg is slow enough."""
        if self.name != RJIEBA:
            self._store = FrozenCache(cache, "words", self.name)
            self._store.fill(
                list(map(self._key, texts)),
                lambda positions: [self._ends(texts[at]) for at in positions],
                stage=tr_noop("Cutting texts into words"),
                progress=progress,
            )

    def term_spans(self, text: str) -> list[Span]:
        """Where the dictionary's terms of two or more characters stand in a folded text."""
        found = self._dictionary.find_matches_as_indexes(text)
        return [(start, end) for _, start, end in found if stands_alone(text, start, end)]

    def _ends(self, text: str) -> np.ndarray:
        """[characters, 1], with a 1 where a word ends."""
        cut = _cutter(self.name)
        ends, at = np.zeros((len(text) + 1, 1), np.float16), 0
        for start, end in [*self.term_spans(text), (len(text), len(text))]:
            # pkuseg drops white space, so each word is looked for from the last one's end.
            for word in cut(text[at:start]):
                found = text.index(word, at)
                at = found + len(word)
                ends[[found, at]] = 1
            ends[[start, end]] = 1
            at = end
        return ends[1:]

    def _key(self, text: str) -> str:
        return text_digest(text, str(self.term_spans(text)))
