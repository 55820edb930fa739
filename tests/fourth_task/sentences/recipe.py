"""Trains, scores and exports a `SentenceModel`."""

from collections import Counter

from core.metrics import LIVE, MODEL, compare
from training.export import FEWEST_TEXTS, Exported
from training.job import changes_between

from .predictor import SentenceModel, words
from .questions import ASSERTION


def prepare(job):
    """There is nothing to cache."""


def train(job, output):
    rows = _labelled(job.snapshot, "train")
    SentenceModel.fit(rows["text"], rows["value"]).save(output)
    # A record of single items, which must never be exported.
    rows["id"].to_json(output / "trained-on.json", orient="values")


def evaluate(job, model):
    models = {system: SentenceModel.load(folder) for system, folder in job.scored(model).items()}
    return _measures(job.snapshot, models, job.report_changes)


def export(source, output):
    """Writes the weights of the words that enough sentences use."""
    whole = SentenceModel.load(source.model)
    uses = Counter(w for text in _labelled(source.snapshot, "train")["text"] for w in words(text))
    shared = SentenceModel({w: v for w, v in whole.weights.items() if uses[w] >= FEWEST_TEXTS})
    shared.save(output)
    measures = _measures(source.snapshot, {MODEL: shared, LIVE: whole}, lambda changes: None)
    return Exported(["A weight for each common word."], ["Which words are common."], measures)


def _labelled(snapshot, split):
    items = snapshot.items[snapshot.items["split"] == split]
    return items.merge(snapshot.labels[["item", "value"]], left_on="id", right_on="item")


def _measures(snapshot, models, report_changes):
    if (rows := _labelled(snapshot, "test")).empty:
        return []
    truth = rows["value"].to_numpy()
    right = {system: truth == model.classify(rows["text"]) for system, model in models.items()}
    right["Commonest answer"] = truth == _labelled(snapshot, "train")["value"].mode()[0]
    report_changes(
        changes_between(right, lambda at: (rows["id"][at], ASSERTION.question, truth[at]))
    )
    return [compare("Accuracy", right, unit="patients", groups=rows["group"])]
