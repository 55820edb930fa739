"""What passes between entities, QA and patients: classes, corpora, links and one search."""

from medrounds.data.origins import corpora_of, origin
from medrounds.joining.classes import classes_in_use, update_class, use_class, withdraw_class
from medrounds.joining.corpora import make_corpus
from medrounds.joining.queries import entities_in, mentions, search

__all__ = [
    "classes_in_use",
    "corpora_of",
    "entities_in",
    "make_corpus",
    "mentions",
    "origin",
    "search",
    "update_class",
    "use_class",
    "withdraw_class",
]
