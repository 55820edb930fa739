"""Triples and synonyms that the matches suggest, and the graph lacks. People decide on them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from core.kkbert.graph import KnowledgeGraph, Triple
from core.kkbert.preprocessing import AnalysedText

FEWEST_MATCHES = 3
LEAST_LIFT = 3
"""How many times more often than by chance a head and a tail must come together."""
RELATED = "相关"

Matches = Mapping[int, Sequence[AnalysedText]]
"""The question and the answer of each match, under any number."""


def triples(matches: Matches, graph: KnowledgeGraph) -> dict[Triple, list[int]]:
    """Heads of questions with terms that their answers bring in, and the matches that have both.

    The relation is the one that the graph most often has for that tail.
    """
    together, heads, tails = defaultdict(list), Counter[str](), Counter[str]()
    for number, (question, answer) in matches.items():
        asked = list(question.mentions if len(graph) else question.terms)
        brought = [term for term in answer.terms if len(term) > 1 and term not in question.folded]
        heads.update(asked)
        tails.update(brought)
        for head in asked:
            for tail in brought:
                together[head, tail].append(number)
    common = {
        (head, tail): own
        for (head, tail), own in together.items()
        if len(own) >= FEWEST_MATCHES
        and len(own) * len(matches) >= LEAST_LIFT * heads[head] * tails[tail]
        and head not in tail
        and graph.standard_name(tail) != head
        and all(graph.folded[triple.tail] != tail for triple in graph.triples(head))
    }
    relations = graph.usual_relations({tail for _, tail in common})
    return {Triple(h, relations.get(t, RELATED), t): own for (h, t), own in common.items()}


def synonyms(matches: Matches, graph: KnowledgeGraph) -> dict[tuple[str, str], list[int]]:
    """Terms with no triples that are short or long for a head of the same match, as 乙肝 is for 乙型肝炎."""
    together = defaultdict(list)
    for number, texts in matches.items():
        heads = dict.fromkeys(head for text in texts for head in text.mentions)
        for term in dict.fromkeys(term for text in texts for term in text.terms):
            if not graph.is_head(graph.standard_name(term)):
                for head in filter(partial(_abbreviates, term), heads):
                    together[term, head].append(number)
    # An alias stands for one name: the one that it is seen with most.
    best = {
        alias: (alias, name) for alias, name in sorted(together, key=lambda k: len(together[k]))
    }
    return {key: together[key] for key in best.values()}


def _abbreviates(one: str, other: str) -> bool:
    """Whether the shorter is the longer with inner characters left out."""
    short, long = sorted((one, other), key=len)
    letters = iter(long)
    return short[0] == long[0] and short not in long and all(each in letters for each in short)
