"""A pair as the model is given it: which words met, its keywords and triples, and corrections."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
import streamlit as st

from core.common.language import tr, tr_noop
from core.formats.imported import WHOLE_DATASET
from core.kkbert import questions
from core.kkbert.explain import Effect, Explanation
from core.kkbert.graph import Triple
from core.kkbert.injection import SIDES, Candidate, Place, Verdict
from core.kkbert.preprocessing import Origin
from core.kkbert.text import fold
from core.questions import Question
from medrounds.labelling import Decision
from medrounds.tasks.qa.dataset import QADataset
from pages.tasks.qa.wording import ORIGINS, SOURCES, percent, scored
from pages.widgets.component import component
from pages.widgets.outbox import outbox_context

KEY = "pair_view"
MOST_SHOWN_CHARACTERS = 1000
FULL_BAR = 0.1
MOST_MEETINGS = 12
FULL_COLOUR = 1.5
MARKED = {
    Verdict.WRONG_HERE: tr_noop("Marked wrong for this pair."),
    Verdict.WRONG_EVERYWHERE: tr_noop("Marked wrong everywhere."),
}


class Explanations(NamedTuple):
    """`whole` is the `stored` pair with any edits to its text; `shown` also has parts switched off."""

    stored: Explanation
    whole: Explanation
    shown: Explanation
    effects: Sequence[Effect]


def switched_off(pair_key: str) -> list[Triple | str]:
    """The triples and keywords that the user has switched off in the view of this pair."""
    state = st.session_state.get(KEY, {}).get("trial") or {}
    ids = state.get("off", []) if state.get("pair") == pair_key else []
    return [questions.TRIPLE.find(each) or Question(each).subject for each in ids]


def pair_view(
    dataset: QADataset,
    pair_key: str,
    item: str | None,
    answers: Mapping[str, Any],
    explanations: Explanations,
    facts: str,
    *,
    followed: str | None,
    makes_room: bool,
) -> None:
    """With an `item` the user can correct the pair, and `answers` is what holds of it.

    `followed` is the list's current item, for the address. With `makes_room` only the score and the
    texts are drawn, so that a panel below them is in view.
    """
    stored, whole, shown, effects = explanations
    changes = {effect.part: effect.change for effect in effects}
    scores = [_score("stored", stored)]
    if shown is not stored:
        scores.append(_score("trial", shown))
    data = outbox_context(dataset) | {
        "pair": pair_key,
        "item": item,
        "off": list(map(_id, switched_off(pair_key))),
        "scores": scores if stored.probability is not None else [],
        "threshold": stored.threshold,
        "followed": followed,
        "makesRoom": makes_room,
        "meetings": _meetings(shown),
        "sides": [_side(shown, side) for side in range(len(SIDES))],
        "legend": [
            *[("for", tr("for a match")), ("against", tr("against"))] * bool(shown.meetings),
            ("tail", tr("injected tail")),
            *((origin, tr(words)) for origin, words in ORIGINS.items()),
            ("cut", tr("past what the network reads")),
        ],
        "triples": _triples(whole, changes, item),
        "keywords": _keywords(whole, changes, item, answers),
        "words": _words(shown, facts, item is not None),
    }
    component(__file__, "pair_view")(key=KEY, data=data, on_trial_change=lambda: None)


def _id(part: Triple | str) -> str:
    return (
        questions.TRIPLE.of(part)
        if isinstance(part, Triple)
        else Question.of(questions.KEYWORD.name, part)
    )


def _score(kind: str, explained: Explanation) -> dict[str, Any]:
    verdict = tr("Match") if explained.match else tr("No match")
    probability = explained.probability or 0
    text = scored(probability, bool(explained.match))
    if kind == "trial":
        text = tr("What if: {verdict}, {probability:.1%}", verdict=verdict, probability=probability)
    return {"kind": kind, "value": probability, "text": text}


def _signed(amount: float, digits: int) -> str:
    return f"{amount:+.{digits}f}".replace("-", "−")


def _meetings(explained: Explanation) -> list[dict[str, Any]] | None:
    """The meetings that add most, and then all the others as one row, so that they add up."""
    if (meetings := explained.meetings) is None:
        return None
    strongest = meetings.strongest(MOST_MEETINGS)
    amounts = [float(meetings.met[words]) for words in strongest]
    rows = [
        {
            "words": words,
            "texts": [side.texts[word] for side, word in zip(meetings.sides, words, strict=True)],
            "tails": [
                side.triples[word] is not None
                for side, word in zip(meetings.sides, words, strict=True)
            ],
            "effect": _signed(amount, 2),
            "size": amount / max(FULL_COLOUR, amounts[0]),
        }
        for words, amount in zip(strongest, amounts, strict=True)
    ]
    rest = meetings.met.sum() + sum(map(np.sum, meetings.unmet)) - sum(amounts)
    return [
        *rows,
        {
            "words": [],
            "texts": [tr("All other words")],
            "tails": [],
            "effect": _signed(rest, 2),
            "size": 0,
        },
    ]


def _side(explained: Explanation, side: int) -> dict[str, Any]:
    injected, start = explained.sides[side], len(explained.question) * side
    length = min(len(injected.text), MOST_SHOWN_CHARACTERS)
    marks = [""] * length
    for origin in get_args(Origin):
        own = [keyword for keyword, source in explained.keywords.items() if source == origin]
        for at in explained.marks(side, own)[:length].nonzero()[0]:
            marks[at] = origin
    title = (tr("Question"), tr("Answer"))[side]
    if length < len(injected.text):
        title = tr(
            "{side} (the first {shown:,} of {count:,} characters)",
            side=title,
            shown=length,
            count=len(injected.text),
        )
    masks = explained.question_mask, explained.answer_mask, explained.mask
    words, totals = np.full(length, -1), np.zeros(length)
    if explained.meetings:
        words = explained.meetings.sides[side].injected[:length]
        totals = explained.meetings.totals(side)[words]
    return {
        "title": title,
        "cut": explained.read[side],
        "words": words.tolist(),
        "heat": np.clip(totals / FULL_COLOUR, -1, 1).round(2).tolist(),
        "characters": list(injected.text[:length]),
        "origins": injected.origins()[:length],
        "marks": marks,
        "masks": [mask[start : start + length] for mask in masks],
        "tails": [
            {
                "id": _id(each.source.triple),
                "start": each.start,
                "end": each.end,
                "story": f"{each.source.triple}\n{_story(explained, [each.source])}",
            }
            for each in injected.insertions
        ],
    }


def _story(explained: Explanation, candidates: Sequence[Candidate]) -> str:
    """The aliases that led to a triple, and where its tail was found."""

    def quoted(place: Place) -> str:
        return explained.texts[place.side].original[place.start : place.end]

    sentences = [
        tr("Through the alias “{alias}”.", alias=quoted(each.mention))
        for each in candidates
        if each.by_alias
    ]
    if (found := candidates[0].found) is None:
        sentences.append(tr("Its tail is not in the pair."))
    elif found.side:
        sentences.append(
            tr("Its tail is in the answer, at character {place}.", place=found.start + 1)
        )
    else:
        sentences.append(
            tr("Its tail is in the question, at character {place}.", place=found.start + 1)
        )
    return " ".join(dict.fromkeys(sentences))


def _part(
    part: Triple | str,
    detail: str,
    changes: Mapping[Triple | str, float],
    actions: Mapping[str, Sequence[Decision]],
    **more: Any,
) -> dict[str, Any]:
    change = changes.get(part)
    return {
        "id": _id(part),
        "name": str(part),
        "detail": detail,
        "effect": "" if change is None else _signed(100 * change, 1),
        "size": abs(change or 0) / max([FULL_BAR, *map(abs, changes.values())]),
        "actions": [
            {
                "label": label,
                "decisions": [
                    {"item": d.item, "question": d.question, "value": d.value} for d in own
                ],
            }
            for label, own in actions.items()
        ],
        "removed": False,
        "style": "",
    } | more


def _triples(
    explained: Explanation, changes: Mapping[Triple | str, float], item: str | None
) -> list[dict[str, Any]]:
    rows = []
    for triple in explained.triples:
        kept, question = [each for each in explained.kept if each.triple == triple], _id(triple)
        scopes = {tr("Wrong here"): item, tr("Wrong everywhere"): WHOLE_DATASET} if item else {}
        actions = {
            label: [Decision(scope or "", question, False)] for label, scope in scopes.items()
        }
        places = [place for each in kept for place in (each.mention, each.found) if place]
        rows.append(_part(triple, _story(explained, kept), changes, actions, places=places))
    marked = {Verdict.WRONG_HERE: item or "", Verdict.WRONG_EVERYWHERE: WHOLE_DATASET}
    wrong = {c.triple: c.verdict for c in explained.candidates if c.verdict in marked and c.found}
    for triple, verdict in wrong.items():
        actions = {tr("Undo"): [Decision(marked[verdict], _id(triple), None)]} if item else {}
        rows.append(_part(triple, tr(MARKED[verdict]), {}, actions, removed=True))
    return sorted(rows, key=lambda row: -row["size"])


def _keywords(
    explained: Explanation,
    changes: Mapping[Triple | str, float],
    item: str | None,
    answers: Mapping[str, Any],
) -> list[dict[str, Any]]:
    def action(label: str, keyword: str, value: bool | None) -> dict[str, list[Decision]]:
        asked = questions.keyword_questions(explained.pair[:2], answers, keyword)
        return {label: [Decision(item, each, value) for each in asked]} if item and asked else {}

    rows = [
        _part(
            keyword,
            tr(ORIGINS[origin]),
            changes,
            action(tr("Remove"), keyword, False),
            style=origin,
        )
        for keyword, origin in explained.keywords.items()
    ]
    rows += [
        _part(fold(keyword), tr("removed"), {}, action(tr("Undo"), keyword, None), removed=True)
        for keyword in sorted(explained.pair.dropped)
    ]
    return sorted(rows, key=lambda row: -row["size"])


def _words(explained: Explanation, facts: str, may_correct: bool) -> dict[str, str]:
    shares = " · ".join(
        f"{tr(SOURCES[source])} {_signed(share, 2)}" for source, share in explained.shares.items()
    )
    is_scored, note = explained.probability is not None, ""
    if not is_scored:
        note = tr("No model is trained yet, so there is no score. This is what it would be given.")
    elif "judgement" in explained.shares:
        own = percent(explained.model_probability or 0)
        note = tr(
            "A person's judgement moved this score. The model alone gives {score}.", score=own
        )
    elif "behind" in explained.shares:
        note = tr(
            "Another answer fits better, and people have mostly rejected such runners-up. "
            "By itself this pair scores {score}.",
            score=percent(explained.model_probability or 0),
        )
    return {
        "facts": facts,
        "note": note,
        "sum": tr("How the score adds up") if is_scored else "",
        "sources": tr(
            "{shares}. The words share out meaning, wording and going together. All amounts are "
            "log-odds: a sum of 0 is a score of 50%, and +2 is 88%.",
            shares=shares,
        ),
        "meetings": tr("Words that met"),
        "adds": tr("adds"),
        "masks": tr("Show the masks"),
        "aboutMasks": tr(
            "Under each character, 1 marks a keyword: in the question's mask (Q), in the answer's "
            "(A), and in both together (M)."
        ),
        "threshold": tr("threshold {threshold:.0%}", threshold=explained.threshold or 0),
        "switchOn": tr("Switch all on"),
        "triples": tr("Injected triples"),
        "keywords": tr("Keywords"),
        "effect": tr("% if off") if is_scored else "",
        "noTriples": tr("No triple is injected into this pair."),
        "noKeywords": tr("This pair has no keywords."),
        "hint": tr("Drag over characters, or double-click one, to add a keyword.")
        if may_correct
        else "",
    }
