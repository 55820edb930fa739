"""An entity as a row of the labeler: a sentence, the model's reasons, and the four choices."""

import re
from collections.abc import Mapping, Sequence

from core.common.language import tr, tr_noop
from core.multiexpan.explain import Explanation
from core.multiexpan.questions import HARD_NEGATIVE, IS_TERM, MEMBER, NOT_MEMBER
from medrounds.tasks.entities.ranking import Ranker
from pages.tasks.entities.context import Context
from pages.web.images import image_url
from pages.widgets.labeler import Choice, Row, Run

LEAD_IN = 45
JUDGE = [
    Choice(tr_noop("Member"), [MEMBER], "yes"),
    Choice(tr_noop("Does not belong"), [NOT_MEMBER], "no"),
    Choice(tr_noop("Close but wrong (hard negative)"), [HARD_NEGATIVE], "warn"),
]
NOT_A_TERM = tr_noop("Not a term")
JUDGE_OR_REJECT = [
    *(Choice(choice.label, [*choice.values, None], choice.tone) for choice in JUDGE),
    Choice(NOT_A_TERM, [None, False], "no"),
]
"""For a row that asks about the class, and whether it is a term at all."""
STANDING = {choice.values[0]: choice.label for choice in JUDGE}


def entity_rows(
    context: Context,
    ranker: Ranker,
    entities: Sequence[str],
    badges: Mapping[str, str],
    questions: Sequence[str] = (),
) -> list[Row]:
    """A row for each entity. Unless other `questions` are given, it suits `JUDGE_OR_REJECT`."""
    questions = questions or [context.question, IS_TERM]
    answers = [context.dataset.own_answers(question, entities) for question in questions]
    standing = context.judgements()
    # To judge what someone took for no term is to say that it is one.
    doubted = {*ranker.non_terms, *answers[-1]} if IS_TERM in questions else set()
    as_term = [*([*choice.values, True] for choice in JUDGE), [None, False]]
    present = list(ranker.lookup.corpus.rows.among(entities))
    return [
        Row(
            item=each.entity,
            questions=questions,
            answers=[own.get(each.entity) for own in answers],
            title=each.name,
            lines=[sentence(each), _reasons(each)],
            badges=[
                *(
                    [tr(STANDING[standing[each.entity]])]
                    if each.entity in standing and each.entity not in answers[0]
                    else []
                ),
                *([badges[each.entity]] if each.entity in badges else []),
                *([tr("thin evidence")] if each.is_thin else []),
            ],
            note=", ".join(ranker.lookup.aliases(each.entity)[:3]),
            image=each.image and image_url(context.dataset, each.image),
            options=as_term if each.entity in doubted else None,
        )
        for each in ranker.explain(context.members(), present)
    ]


def sentence(found: Explanation) -> list[Run]:
    """The example sentence, shortened so that its mention is in view."""
    if found.sentence is None:
        return [(tr("No sentence mentions it."), "muted")]
    before, mention, after = found.sentence
    if len(before) > LEAD_IN:
        before = "…" + re.sub(r"^[A-Za-z]+", "", before[-LEAD_IN:])
    return [(before, ""), (mention, "mark"), (after, "")]


def _reasons(found: Explanation) -> list[Run]:
    shares = sorted(found.shares.items(), key=lambda share: -share[1])
    reasons = {
        tr("Nearest"): found.nearest,
        tr("Shared words"): found.shared_words[:3],
        tr("Likeness from"): [
            f"{tr(modality)} {share:.0%}" for modality, share in shares if share >= 0.05
        ],
    }
    return [
        (
            "  ·  ".join(
                f"{label}: {', '.join(parts)}" for label, parts in reasons.items() if parts
            ),
            "muted",
        )
    ]
