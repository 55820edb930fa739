"""Answers that a file gives under several people's names."""

import json
from typing import Any

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.imported import LABEL_COLUMNS, VOTE_COLUMNS
from core.formats.reading import Doubt, Reading
from core.formats.tables.cells import plain
from core.formats.tables.columns import Column

ANNOTATOR = Column(
    "annotator",
    (
        *("annotator id", "annotator name", "completed by", "rad id", "radiologist", "reader"),
        *("reader id", "rater", "rater id", "labeler", "labeller", "worker id"),
        *("标注者", "标注员", "标注人", "阅片医生"),
    ),
)
ANNOTATORS = Doubt(
    "annotators",
    tr_noop("The annotators' answers become"),
    {
        "apart": tr_noop("each person's own votes"),
        "merged": tr_noop("imported labels, by majority"),
    },
)


def labels_and_votes(
    answers: pd.DataFrame, reading: Reading, reference: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split a table of `VOTE_COLUMNS`, in which the annotator may be "". A later row holds.

    Where people answered the same questions, each one's answers are votes, so that review shows
    where they differ. Otherwise they are imported labels, which one correction outranks.
    """
    is_named = answers["annotator"] != ""
    if not is_named.any():
        return answers[LABEL_COLUMNS], answers[VOTE_COLUMNS][:0]
    spellings = answers["annotator"].unique()[::-1]
    first = {plain(name).rstrip("."): name for name in spellings}
    same = {name: first[plain(name).rstrip(".")] for name in spellings}
    answers = answers.assign(annotator=answers["annotator"].map(same))
    answers = answers.drop_duplicates(["item", "question", "annotator"], keep="last")
    named = answers[answers["annotator"] != ""]
    overlap = named.duplicated(["item", "question"]).any()
    people = named["annotator"].nunique()
    if reference or reading.answer(ANNOTATORS, "apart" if overlap else "merged") == "merged":
        labels = _by_majority(answers)
        if overlap:
            ties = len(answers.drop_duplicates(["item", "question"])) - len(labels)
            said = tr(
                "The answers of {people:,} annotators were merged by majority. Left without a "
                "label, having none: {ties:,}.",
                people=people,
                ties=ties,
            )
        else:
            said = tr("No two annotators answered the same question, so answers are plain labels.")
        reading.assume(said, None if reference else ANNOTATORS)
        return labels, named[VOTE_COLUMNS][:0]
    said = tr(
        "The answers of {people:,} annotators are kept apart, as their votes. Review shows where "
        "they disagree.",
        people=people,
    )
    reading.assume(said, ANNOTATORS)
    return answers.loc[answers["annotator"] == "", LABEL_COLUMNS], named[VOTE_COLUMNS]


def _by_majority(answers: pd.DataFrame) -> pd.DataFrame:
    is_shared = answers.duplicated(["item", "question"], keep=False)
    agreed = [
        (*place, value)
        for place, values in answers[is_shared].groupby(["item", "question"], sort=False)["value"]
        if (value := _majority(values.tolist())) is not None
    ]
    merged = pd.DataFrame(agreed, columns=LABEL_COLUMNS, dtype=object)
    return pd.concat([answers.loc[~is_shared, LABEL_COLUMNS], merged], ignore_index=True)


def _majority(values: list[Any]) -> Any:
    """No two people draw the same box, so all their boxes are kept."""
    if isinstance(values[0], list):
        return list({json.dumps(box): box for boxes in values for box in boxes}.values())
    return next((value for value in values if 2 * values.count(value) > len(values)), None)
