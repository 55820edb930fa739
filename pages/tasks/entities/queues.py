"""The tabs that show a list of entities in the labeler."""

import re
from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from core.common.language import tr, tr_noop, trn
from core.formats.imported import WHOLE_DATASET
from core.multiexpan.explain import Explanation
from core.multiexpan.questions import CLASS, HARD_NEGATIVE, MEMBER, NOT_MEMBER, SAME_AS
from medrounds.tasks.entities import hard_cases
from medrounds.tasks.entities.live import Ranker
from pages.tasks.entities.context import Context
from pages.ui import controls
from pages.web.images import image_url
from pages.widgets.labeler import Choice, Queue, Row, Run, labeler

ROWS = 40
MOST_MEMBERS = 300
LEAD_IN = 45
JUDGE = [
    Choice(tr_noop("Member"), [MEMBER], "yes"),
    Choice(tr_noop("Does not belong"), [NOT_MEMBER], "no"),
    Choice(tr_noop("Close but wrong (hard negative)"), [HARD_NEGATIVE], "warn"),
]
STANDING = {choice.values[0]: choice.label for choice in JUDGE}


def expand(context: Context) -> None:
    """Draw the likeliest new members. The list is ranked again after each decision."""

    def load(ranker: Ranker) -> Queue:
        tree, judgements = context.dataset.classes, context.judgements()
        competitors = tree.others(context.key) if context.exclusive else []
        entities = ranker.rank(judgements, ROWS, context.method, competitors)["id"].tolist()
        siblings = tree.siblings(context.key) if context.key in tree.classes else []
        badges = {
            entity: tr("in {name}", name=sibling.name)
            for sibling in siblings
            for entity in sibling.judgements.keys() & set(entities)
            if sibling.judgements[entity] == MEMBER
        }
        values = list(judgements.values())
        counts = [
            trn("{count:,} member", "{count:,} members", values.count(MEMBER)),
            tr("{count:,} rejected", count=values.count(NOT_MEMBER)),
            trn("{count:,} hard negative", "{count:,} hard negatives", values.count(HARD_NEGATIVE)),
        ]
        summary = " · ".join(counts) + " · "
        if drifting := hard_cases.drift(ranker, judgements, siblings, entities):
            summary += tr(
                "⚠ Drifting towards “{name}”: it claims {count} of the next ten.",
                name=drifting[0].name,
                count=drifting[1],
            )
        elif set(values) == {MEMBER}:
            summary += tr(
                "Does the highlighted one belong? Press 1, 2 or 3, and the list learns at once."
            )
        return Queue(
            _rows(context, ranker, entities, badges),
            summary.removesuffix(" · "),
            opening=context.opening(),
        )

    _show(context, f"expand {context.seeds} {context.method} {context.exclusive}", JUDGE, load)


def members(context: Context) -> None:
    """Draw the members, the least fitting first, and then the rejected entities."""

    def load(ranker: Ranker) -> Queue:
        fit = hard_cases.member_fit(ranker, context.judgements())
        doubtful = fit.index[fit < fit.median() / 2] if len(fit) > 4 else []
        own = context.dataset.classes.classes[context.key]
        entities = [
            *fit.index[:MOST_MEMBERS],
            *own.judged(HARD_NEGATIVE, NOT_MEMBER)[:MOST_MEMBERS],
        ]
        summary = tr("Members come first, the least fitting at the top, and then the rejected.")
        return Queue(
            _rows(context, ranker, entities, dict.fromkeys(doubtful, tr("looks wrong"))), summary
        )

    if _needs_judgements(context):
        _show(context, "members", JUDGE, load)


def negatives(context: Context) -> None:
    """Draw the candidates that are nearer to another class, which are likely hard negatives."""

    def load(ranker: Ranker) -> Queue:
        mined = hard_cases.mined_negatives(ranker, context.dataset.classes, context.key, ROWS)
        badges = {entity: tr("nearer to {name}", name=other.name) for entity, other in mined}
        return Queue(
            _rows(context, ranker, list(badges), badges),
            tr(
                "These rank high here, yet lie nearer to another class. Judging them teaches the most."
            ),
            tr(
                "No other class claims this one's candidates. Save a neighbouring class, and they "
                "will appear."
            ),
        )

    if _needs_judgements(context):
        _show(context, "negatives", JUDGE, load)


def boundary(context: Context) -> None:
    """Draw the entities between this class and another. One key judges them for both."""
    if not _needs_judgements(context):
        return
    tree = context.dataset.classes
    others = {each.key: each for each in [*tree.siblings(context.key), *tree.others(context.key)]}
    if not others:
        st.info(tr("A boundary needs two classes. Save another one with a few members."))
        return
    key = st.selectbox(
        tr("Against"),
        others,
        format_func=lambda key: tree.title(others[key]),
        label_visibility="collapsed",
    )
    choices = [
        Choice(tree.title(tree.classes[context.key]), [MEMBER, HARD_NEGATIVE], "yes"),
        Choice(tree.title(others[key]), [HARD_NEGATIVE, MEMBER], "warn"),
        Choice(tr("Both"), [MEMBER, MEMBER], "yes"),
        Choice(tr("Neither"), [NOT_MEMBER, NOT_MEMBER], "no"),
    ]

    def load(ranker: Ranker) -> Queue:
        entities = hard_cases.boundary(
            ranker, context.judgements(), context.dataset.classes.judgements(key), ROWS
        )
        rows = _rows(context, ranker, entities, {}, [context.question, CLASS.of(key)])
        return Queue(rows, tr("The entities between the two classes, nearest the boundary first."))

    _show(context, f"boundary {key}", choices, load, height=460)


def single(context: Context, entity: str) -> None:
    """Draw a labeler with the one entity of this id."""

    def load(ranker: Ranker) -> Queue:
        tree = context.dataset.classes
        question = tr("Does it belong in “{key}”?", key=tree.title(tree.classes[context.key]))
        return Queue(_rows(context, ranker, [entity], {}), question, empty="")

    _show(context, f"single {entity}", JUDGE, load, height=79)


def synonyms(context: Context) -> None:
    """Draw pairs of entities with similar names, to merge or to keep apart."""

    def load(ranker: Ranker) -> Queue:
        rows, pairs = [], hard_cases.synonyms(ranker, context.dataset.facts(), ROWS)
        found = ranker.explain([], [entity for pair in pairs for entity in pair])
        for pair, source, target in zip(pairs, found[::2], found[1::2], strict=True):
            question, lines = SAME_AS.of((pair[0], pair[1])), [_sentence(source), _sentence(target)]
            rows.append(
                Row(
                    WHOLE_DATASET,
                    [question],
                    [None],
                    f"{source.name}  =  {target.name}?",
                    lines,
                    id=question,
                )
            )
        return Queue(
            rows,
            tr("Merging makes the first name an alias of the second."),
            tr("No other names look alike."),
        )

    choices = [
        Choice(tr("Same thing: merge"), [True], "yes"),
        Choice(tr("Different"), [False], "no"),
    ]
    _show(context, "synonyms", choices, load, needs_members=False)


def _needs_judgements(context: Context) -> bool:
    if context.is_new:
        st.info(tr("Choose a class, or save this set, first."))
    return not context.is_new


@st.fragment
def _show(
    context: Context,
    name: str,
    choices: Sequence[Choice],
    load: Callable[[Ranker], Queue],
    *,
    height: int = 535,
    needs_members: bool = True,
) -> None:
    if needs_members and not context.members():
        st.info(tr("Type two or three seeds on the left, such as two drugs of one kind."))
        return
    with controls.errors_shown():
        dataset = context.dataset
        labeler(
            dataset, f"{context.key} {name}", choices, lambda: load(dataset.ranker()), height=height
        )


def _rows(
    context: Context,
    ranker: Ranker,
    entities: Sequence[str],
    badges: Mapping[str, str],
    questions: Sequence[str] = (),
) -> list[Row]:
    questions = questions or [context.question]
    answers = [context.dataset.own_answers(question, entities) for question in questions]
    standing = context.judgements()
    present = list(ranker.lookup.corpus.rows.among(entities))
    return [
        Row(
            item=each.entity,
            questions=questions,
            answers=[own.get(each.entity) for own in answers],
            title=each.name,
            lines=[_sentence(each), _reasons(each)],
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
        )
        for each in ranker.explain(context.members(), present)
    ]


def _sentence(found: Explanation) -> list[Run]:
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
