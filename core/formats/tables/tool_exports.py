"""Labelling tools' nested records as plain rows, one for each annotator's work on an item.

Label Studio's JSON becomes what its own CSV holds, so every task reads the two alike.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from core.common.language import tr

Record = dict[str, Any]
LABEL_STUDIO, PRODIGY = "Label Studio", "Prodigy"
VERDICT = "verdict"
"""The column that says whether a row's label is true of its item."""
VERDICTS = ("accept", "reject", "ignore")


class Unusable(Exception):
    """A record that is sound and gives no row. The message says why."""


class Unfolding(NamedTuple):
    """How to make rows of a layout's records.

    fields: those that `rows` takes apart. It is given their lists and objects decoded.
    rows: may raise `Unusable`. A wrong type or a missing key in a record makes it a bad row.
    """

    name: str
    fields: Collection[str]
    rows: Callable[[Record], Iterator[Record]]


def unfolding_for(headers: Collection[str], first: list[Record]) -> Unfolding | None:
    """For a file with these headers and first records, if a labelling tool wrote it."""
    if "data" in headers and {"annotations", "completions"} & {*headers}:
        return Unfolding(LABEL_STUDIO, ("data", "annotations", "completions"), _label_studio)
    if "answer" in headers and first and all(row.get("answer") in VERDICTS for row in first):
        own = "answer", "accept", "meta", "options", "_annotator_id", "_session_id"
        return Unfolding(PRODIGY, own, _prodigy)
    return None


def _label_studio(task: Record) -> Iterator[Record]:
    """A model's predictions and people's drafts are not answers, and stay behind."""
    item = {"id": task.get("id")} | task["data"]
    annotations = task.get("annotations") or task.get("completions") or []
    finished = [each for each in annotations if not each.get("was_cancelled")]
    if not finished:
        yield item
    for annotation in finished:
        person = annotation.get("completed_by")
        if isinstance(person, dict):
            person = person.get("email") or person.get("id")
        answers: Record = {}
        for result in annotation["result"]:
            name, value = result.get("from_name"), result.get("value", {})
            name = f"{name} (answer)" if name in task["data"] else name
            if "start" in value or "x" in value or "points" in value:
                answers.setdefault(name, []).append(value)
            elif value:
                answers[name] = value.get("rating", value.get("number", value))
        yield item | {"annotator": person} | answers


def _prodigy(record: Record) -> Iterator[Record]:
    """Its `answer` is the annotator's verdict on the whole record."""
    verdict, chosen = record.pop("answer"), record.pop("accept", None)
    offered, meta = record.pop("options", None), record.pop("meta", None)
    is_filled_in = offered or chosen or record.get("spans")
    if verdict == "ignore" or (verdict == "reject" and is_filled_in):
        raise Unusable(tr("the annotator ignored or rejected it"))
    people = [record.pop(key, None) for key in ("_annotator_id", "_session_id")]
    row = (meta or {}) | record
    if person := next(filter(None, people), None):
        row["annotator"] = person
    if offered or chosen:
        names = {each["id"]: each.get("text") for each in offered or ()}
        choices = [each if isinstance(each, str) else names[each] for each in chosen or ()]
        yield row | {"label": {"choices": choices}}
    else:
        yield row | {VERDICT: verdict}
