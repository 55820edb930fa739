"""QA pairs as the work queues and the Review page show them."""

from collections.abc import Sequence

import numpy as np

from core.common.language import tr
from core.kkbert.injection import SIDES
from core.kkbert.questions import LABEL
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.lookup import predicted
from medrounds.tasks.qa.queues import Listing
from pages.task_view import Topic
from pages.tasks.qa.wording import CHOICES, describe_question
from pages.widgets.labeler import Row, Run

MOST_SUSPECTS = 200


def topics(dataset: QADataset) -> list[Topic]:
    """The one topic: whether the pair matches."""
    return [Topic(LABEL, tr("Does the answer answer the question?"), CHOICES)]


def candidates(dataset: QADataset, question: str) -> list[str]:
    """All pairs in a fixed shuffled order, the unlabelled ones first."""
    listing = Listing(dataset)
    return listing.pairs.items["id"].iloc[listing.unlabelled_first(listing.pairs.shuffled)].tolist()


def cards(dataset: QADataset, question: str, items: Sequence[str], blind: bool) -> list[Row]:
    """Each pair's texts and, unless `blind`, the model's probability of a match."""
    places = dataset.rows_of(items)
    texts_by_row, scores = dataset.items(*SIDES), predicted(dataset)
    rows = []
    for item, place in zip(items, places, strict=True):
        texts = ("", "") if place < 0 else tuple(texts_by_row[side].iloc[place] for side in SIDES)
        said = (
            np.nan if blind or place < 0 or scores.inherited[place] else scores.probability[place]
        )
        lines: list[list[Run]] = [[(texts[0], "strong")], [(texts[1], "")]]
        title = tr("Question and answer")
        if question != LABEL:
            title = describe_question(question, texts)
        note = tr("The model's probability of a match: {probability:.0%}", probability=said)
        rows.append(
            Row(
                item,
                [question],
                [None],
                title,
                lines,
                note="" if np.isnan(said) else note,
                name=texts[0],
            )
        )
    return rows


def suspects(dataset: QADataset) -> list[tuple[str, str]]:
    """The labels that the model's predictions contradict most."""
    return [(item, LABEL) for item in dataset.find("suspect", limit=MOST_SUSPECTS)["id"]]
