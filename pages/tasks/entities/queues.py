"""The tabs that show a list of entities in the labeler."""

from collections.abc import Callable, Sequence
from typing import Literal

import streamlit as st

from core.common.language import tr, trn
from core.multiexpan.questions import CLASS, HARD_NEGATIVE, IS_TERM, MEMBER, NOT_MEMBER
from medrounds.tasks.entities import hard_cases
from medrounds.tasks.entities.ranking import Ranker
from pages.tasks.entities.context import Context
from pages.tasks.entities.rows import JUDGE_OR_REJECT, NOT_A_TERM, entity_rows
from pages.ui import actions, controls
from pages.widgets.labeler import Choice, Queue, labeler

ROWS = 40
MOST_MEMBERS = 300


def expand(context: Context) -> None:
    """Draw the likeliest new members. The list is ranked again after each decision."""

    def load(ranker: Ranker) -> Queue:
        tree, judgements = context.dataset.classes, context.judgements()
        others, is_logged = tree.others(context.key), context.key in tree.classes
        found = ranker.rank(
            judgements,
            ROWS,
            context.method,
            others * context.exclusive,
            others if is_logged else None,
        )
        entities = found["id"].tolist()
        siblings = tree.siblings(context.key) if is_logged else []
        badges = {
            entity: tr("in {name}", name=sibling.name)
            for sibling in others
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
                "Does the highlighted one belong? Press 1 to 4, and the list learns at once."
            )
        return Queue(
            entity_rows(context, ranker, entities, badges),
            summary.removesuffix(" · "),
            opening=context.opening(),
        )

    show(
        context,
        f"expand {context.seeds} {context.method} {context.exclusive}",
        JUDGE_OR_REJECT,
        load,
    )


def members(context: Context) -> None:
    """Draw the members, the least fitting first, and then the rejected entities."""

    def load(ranker: Ranker) -> Queue:
        fit = hard_cases.member_fit(ranker, context.judgements())
        doubtful = fit.index[fit < fit.median() / 2] if len(fit) > 4 else []
        own = context.dataset.classes.classes[context.key]
        entities = [
            *fit.index[:MOST_MEMBERS],
            *own.judged(HARD_NEGATIVE, NOT_MEMBER)[-MOST_MEMBERS:],
            *context.dataset.labels(IS_TERM).query("value == False")["item"][::-1][:ROWS],
        ]
        badges = dict.fromkeys(doubtful, tr("looks wrong"))
        badges |= dict.fromkeys(ranker.non_terms, tr(NOT_A_TERM))
        summary = tr("Members come first, the least fitting at the top, and then the rejected.")
        return Queue(entity_rows(context, ranker, entities, badges), summary)

    if _needs_judgements(context):
        show(context, "members", JUDGE_OR_REJECT, load)


def negatives(context: Context) -> None:
    """Draw the candidates that are nearer to another class, which are likely hard negatives."""

    def load(ranker: Ranker) -> Queue:
        mined = hard_cases.mined_negatives(ranker, context.dataset.classes, context.key, ROWS)
        badges = {entity: tr("nearer to {name}", name=other.name) for entity, other in mined}
        return Queue(
            entity_rows(context, ranker, list(badges), badges),
            tr(
                "These rank high here, yet lie nearer to another class. Judging them teaches the most."
            ),
            tr(
                "No other class claims this one's candidates. Save a neighbouring class, and they "
                "will appear."
            ),
        )

    if _needs_judgements(context):
        show(context, "negatives", JUDGE_OR_REJECT, load)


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
        key=actions.selector("against"),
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
        rows = entity_rows(context, ranker, entities, {}, [context.question, CLASS.of(key)])
        return Queue(rows, tr("The entities between the two classes, nearest the boundary first."))

    show(context, f"boundary {key}", choices, load, height=460)


def single(context: Context, entity: str) -> None:
    """Draw a labeler with the one entity of this id."""

    def load(ranker: Ranker) -> Queue:
        tree = context.dataset.classes
        question = tr("Does it belong in “{key}”?", key=tree.title(tree.classes[context.key]))
        return Queue(entity_rows(context, ranker, [entity], {}), question, empty="")

    show(context, f"single {entity}", JUDGE_OR_REJECT, load, height=79)


def _needs_judgements(context: Context) -> bool:
    if context.is_new:
        st.info(tr("Choose a class, or save this set, first."))
    return not context.is_new


@st.fragment
def show(
    context: Context,
    name: str,
    choices: Sequence[Choice],
    load: Callable[[Ranker], Queue],
    *,
    height: int = 535,
    layout: Literal["list", "card"] = "list",
    needs_members: bool = True,
) -> None:
    """Draw a labeler, whose rows `load` makes anew after each decision."""
    if needs_members and not context.members():
        st.info(tr("Type two or three seeds on the left, such as two drugs of one kind."))
        return
    with controls.errors_shown():
        dataset = context.dataset
        labeler(
            dataset,
            f"{context.key} {name}",
            choices,
            lambda: load(dataset.ranker()),
            height=height,
            layout=layout,
        )
