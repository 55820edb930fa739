"""A MultiExpan version as names and vectors, without what rests on a few texts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.common.errors import UserError
from core.common.language import tr
from core.metrics import LIVE, MODEL
from core.multiexpan.columns import TEXT, Rows
from core.multiexpan.predictor import NAMES
from core.multiexpan.space import Space
from core.multiexpan.vectors import by_blocks
from core.search import VectorIndex
from training.entities.data import EntityData
from training.entities.evaluation import measure, run_queries
from training.export import FEWEST_TEXTS, Exported, Source

FEWEST_ENTITIES = 2


def export(source: Source, output: Path) -> Exported:
    """Write the names and vectors into `output`, and score the result beside the version.

    A rare entity's name may be a person's, and its vector is nearly that of one sentence. So it is
    left out, unless the corpus is public. The network and its window search, which has a row for
    every sentence, are never exported.
    """
    data, space = EntityData(source.snapshot, source.cache), Space.load(source.model)
    is_rare = _is_rare(data, space)
    rows = np.flatnonzero(~is_rare | source.keep_rare)
    rows = np.setdiff1d(rows, space.rows.find(data.non_terms))
    if len(rows) < FEWEST_ENTITIES:
        raise UserError(
            tr(
                "Nearly every entity is mentioned by fewer than {fewest} texts, and such a name "
                "may identify someone. If the corpus is public, export with "
                "--keep-rare (keep_rare=True).",
                fewest=FEWEST_TEXTS,
            )
        )
    ids = pa.chunked_array([space.ids.arrow.take(rows).combine_chunks()], TEXT)
    kept, vectors = (
        Rows(Rows.table(ids)),
        by_blocks(len(rows), lambda at: space.vectors(rows[at]), np.float32),
    )
    learned = [{e: judged[e] for e in kept.among(judged)} for judged in space.metadata.learned]
    shared = Space(kept, VectorIndex.build(vectors), {}, {}, space.metadata)
    shared.with_metadata(lookalikes=[], ambiguous=[], learned=list(filter(None, learned))).save(
        output
    )
    names = json.loads((source.model / NAMES).read_text())
    (output / NAMES).write_text(json.dumps([names[row] for row in rows]))

    counts = {"count": int(is_rare.sum()), "fewest": FEWEST_TEXTS}
    holds = [
        tr(
            "An id, a name and one vector for each of {count:,} entities, and people's judgements "
            "of them.",
            count=len(rows),
        ),
        tr(
            "Entities of fewer than {fewest} texts, kept since the corpus is public: {count:,}.",
            **counts,
        )
        if source.keep_rare
        else tr(
            "Entities of fewer than {fewest} texts, left out of it and of its scores: {count:,}.",
            **counts,
        ),
    ]
    reveals = [
        tr("A vector is an average of an entity's contexts and pictures, and hints at them.")
    ]
    results = run_queries(data, {MODEL: Space.load(output), LIVE: space})
    return Exported(holds, reveals, measure(results))


def _is_rare(data: EntityData, space: Space) -> np.ndarray:
    """For each row of the space. A text is a document, or a sentence that belongs to none."""
    corpus, sentences = data.corpus, data.snapshot.table("sentences")
    assert sentences is not None
    texts = pd.factorize(sentences["doc"].replace("", None).fillna(sentences["text"]))[0]
    mentions = corpus.mentions
    uses = pd.DataFrame({"entity": mentions["entity"], "text": texts[mentions["sentence"]]})
    counts = np.bincount(uses.drop_duplicates()["entity"], minlength=len(corpus))
    # An entity that no text mentions came from a list, and says nothing about the texts. In a
    # corpus made from another data set, though, it is what an erased patient left.
    is_listed = (counts == 0) & ("origin" not in data.snapshot.table_names())
    is_rare = (counts < FEWEST_TEXTS) & ~is_listed
    return np.append(is_rare, True)[corpus.rows.find(space.ids)]
