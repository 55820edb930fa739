"""The saved classes as a lexicon: each member with its aliases and its classes."""

from collections import defaultdict

from core.multiexpan.questions import MEMBER
from core.multiexpan.tagging import Member, Tagger
from medrounds.cache import IMPORTS, LABELS, cached_until
from medrounds.dataset import Dataset
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.state import current_state


@cached_until(IMPORTS, LABELS)
def tagger(dataset: Dataset) -> Tagger:
    """A tagger for the members of all classes that have a name and are not archived."""
    state = current_state(dataset)
    tree, known = ClassTree(dataset, state), state.lookup
    classes: dict[str, list[str]] = defaultdict(list)
    for found, _ in sorted(tree.walk(), key=lambda placed: -placed[1]):
        for entity in tree.judged(found.key, MEMBER) if found.name else ():
            classes[entity].append(tree.title(found))
    names = zip(classes, known.names(classes), known.aliases_of(classes), strict=True)
    return Tagger(Member(*each, tuple(classes[each[0]])) for each in names)
