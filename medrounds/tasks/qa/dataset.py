"""A QA data set, as users of the Python API meet it."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress, silent
from core.formats.imported import WHOLE_DATASET
from core.kkbert import explain as explanation
from core.kkbert import questions
from core.kkbert.calibration import after_judgement, lowered
from core.kkbert.explain import Effect, Explanation
from core.kkbert.graph import Triple
from core.kkbert.injection import SIDES
from core.kkbert.keys import combine_keys, text_keys
from core.kkbert.preprocessing import Pair
from core.kkbert.questions import HARD_NEGATIVE, JUDGEMENTS, LABEL, MATCH, NO_MATCH
from core.kkbert.text import fold, readable
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.store import label_queries
from medrounds.tasks.qa import asking, corrections, live, mining, scoring, worklist
from medrounds.tasks.qa.lookup import lookup
from medrounds.tasks.qa.queues import Filters, Listing, judgements
from medrounds.terminal import progress_bar

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher

MAX_TYPED_LENGTH = 20_000


class QADataset(Dataset):
    """An item is a question with one answer. A triple is (head, relation, tail)."""

    def check_decision(self, decision: Decision) -> None:
        item, question, value, _ = decision
        needs_texts = question in questions.KEYWORD
        if item == WHOLE_DATASET:
            if not questions.fits_dataset(question, value):
                raise UserError(
                    tr(
                        "A triple needs a head, a relation and a tail, and a synonym needs both names."
                    )
                )
        elif question == LABEL and value not in (*JUDGEMENTS, None):
            raise UserError(
                tr(
                    "“{value}” is not a judgement. Choose from: {choices}.",
                    value=value,
                    choices=", ".join(JUDGEMENTS),
                )
            )
        elif question != LABEL and question not in questions.CORRECTIONS:
            raise UserError(
                tr(
                    "Pairs have no question “{question}”. Their label is the question “{label}”.",
                    question=question,
                    label=LABEL,
                )
            )
        elif not questions.fits_pair(
            question, value, self.texts(item) if needs_texts else ("", "")
        ):
            raise UserError(
                tr(
                    "“{question}” cannot be set to {value!r} for the pair “{item}”.",
                    question=question,
                    value=value,
                    item=item,
                )
            )

    def as_logged(self, decisions: Sequence[Decision]) -> list[Decision]:
        """A keyword holds for the whole pair, so all answers about it go to one of its places."""
        return [self._at_shared_place(decision) for decision in decisions]

    def _at_shared_place(self, decision: Decision) -> Decision:
        if (place := questions.KEYWORD.find(decision.question)) is None:
            return decision
        texts = self.texts(decision.item)
        asked = dict.fromkeys(self._read(label_queries.labels, among=[decision.item])["question"])
        if decision.question in asked:
            return decision
        keyword = texts[place.side][place.start : place.end]
        shared = questions.keyword_questions(texts, asked, keyword) if keyword else []
        return decision._replace(question=shared[0]) if shared else decision

    def texts(self, item: str) -> tuple[str, str]:
        """An item's question and answer."""
        if (row := self.rows_of([item])[0]) < 0:
            raise UserError(
                tr("“{name}” has no item with the id “{item}”.", name=self.name, item=item)
            )
        items = self.items(*SIDES)
        return items["question"].iloc[row], items["answer"].iloc[row]

    def item_of(self, question: str, answer: str) -> str | None:
        """The id of the pair with these texts, or None."""
        return self._first_with(question, answer)

    def answers_about(self, item: str) -> dict[str, Any]:
        """What currently holds of one item, by question."""
        found = self.labels(among=[item])
        return dict(zip(found["question"], found["value"], strict=True))

    def pair(self, item: str) -> Pair:
        """The item with its keyword and triple corrections, which is what training reads."""
        return questions.corrected_pair(*self.texts(item), self.answers_about(item))

    def find(
        self,
        queue: str = "all",
        *,
        has_knowledge: bool = False,
        limit: int | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """Items with their labels and scores. Further filters: text, errors, disputed, department.

        `queue` is all, unlabelled, confusions, uncertain or suspect. The queue of confusions mines
        more when it runs low. A row with `inherited` has a score that is out of date. While imported
        predictions are live, the other queues have their scores.
        """
        if queue == "confusions":
            mining.refill(self)
        listing = Listing(self, imported=queue != "confusions")

        def window(rows: np.ndarray) -> np.ndarray:
            return listing.with_knowledge(rows, limit) if has_knowledge else rows[:limit]

        return listing.table(listing.current(queue, Filters(**filters), window)[1])

    def explain(
        self,
        question: str,
        answer: str,
        keywords: Sequence[str] | None = None,
        *,
        judged: bool = True,
    ) -> Explanation:
        """Given keywords replace the extracted ones. A stored pair is read with its corrections.

        A training pair that a person has judged is scored as judged, unless `judged` is False.
        """
        _check_typed(question, answer)
        item = self.item_of(question, answer)
        pair = Pair(question, answer) if item is None else self.pair(item)
        if keywords is not None:
            given = (keywords,) if isinstance(keywords, str) else tuple(keywords)
            pair = pair._replace(keywords=given, dropped=pair.dropped - set(given))
        return self.explain_pair(pair, judged=judged)

    def explain_pair(self, pair: Pair, *, judged: bool = True) -> Explanation:
        """For what-ifs: `explanation.without` switches a pair's triples and keywords off."""
        explained = live.live(self).explain(pair)
        return explained.judged(self._judgements([pair])[0]) if judged else explained

    def effects(self, explained: Explanation) -> list[Effect]:
        """How far removing each triple and keyword moves the model's own score, the most first."""
        return explanation.effects(explained, self.matcher())

    def matcher(self) -> "Matcher":
        """The live model, reading with the graph as it stands."""
        return live.matcher(self)

    def score(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        judged: bool = True,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """`probability` and `match` for each (question, answer). Stored pairs are as in `explain`."""
        matcher, corrected = self.matcher(), corrections.corrected_pairs(self)
        read = []
        for pair in pairs:
            if isinstance(pair, str) or len(pair) != 2:
                raise UserError(tr("Give the pairs as a list of (question, answer)."))
            _check_typed(*pair)
            read.append(corrected.get(plain := Pair(*pair), plain))
        with progress_bar(progress) as report:
            probability, threshold = matcher.score(read, report), matcher.calibration.threshold
        if judged:
            probability = self._as_judged(read, probability)
        return pd.DataFrame({"probability": probability, "match": probability >= threshold})

    def ask(
        self, question: str, top: int = 10, *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """The best of the data set's answers, as `compare_answers` scores them.

        `retrieved` is an answer's rank before re-ranking, from 1.
        """
        _check_typed(question)
        if not question.strip() or top < 1:
            raise UserError(tr("Type a question, and ask for at least one answer."))
        self.matcher()
        with progress_bar(progress) as report:
            found = asking.candidates(self, question, top, report)
        table = self.compare_answers(question, found).assign(retrieved=range(1, len(found) + 1))
        return table.nlargest(top, "probability").reset_index(drop=True)

    def compare_answers(self, question: str, answers: Sequence[str]) -> pd.DataFrame:
        """`answer`, `probability`, `match` and `handicap` for answers that compete for one question.

        `handicap` is the log-odds that an answer loses for being behind the best. It is 0 until a
        version has learned from wrong confusions, and for an answer that people called a match.
        """
        if isinstance(answers, str) or not len(answers):
            raise UserError(tr("Give the answers as a list of one or more texts."))
        pairs, line = [Pair(question, answer) for answer in answers], self.matcher().calibration
        own = self.score([pair[:2] for pair in pairs], judged=False, progress=silent)["probability"]
        judged = self._as_judged(pairs, own.to_numpy())
        # A rejected answer is no longer the best, and a confirmed one counts against no other.
        handicap = np.where(judged > own, 0, line.handicap(judged, np.minimum(own, judged).max()))
        found = pd.DataFrame({"answer": list(answers), "probability": lowered(judged, handicap)})
        return found.assign(match=found["probability"] >= line.threshold, handicap=handicap)

    def mine(
        self,
        per_question: int = mining.PER_QUESTION,
        most_questions: int = mining.MOST_QUESTIONS,
        *,
        progress: Progress | None = None,
    ) -> list[str]:
        """Add the model's best other answers of each question as unlabelled pairs. Return their ids.

        A question that has its confusions is skipped, so another call goes on with the rest.
        """
        if min(per_question, most_questions) < 1:
            raise UserError(tr("Ask for at least one question, and one answer for each."))
        with progress_bar(progress) as report:
            return mining.mine(self, per_question, most_questions, report)

    def worklist(self, kind: str = "triples", *, progress: Progress | None = None) -> pd.DataFrame:
        """What is worth checking in the graph, by the training pairs and errors that each touches.

        `kind` is triples, keywords, suggested_triples or suggested_synonyms.
        """
        with progress_bar(progress) as report:
            return worklist.undecided(self, kind, report)

    def backlog(self) -> int:
        """How many pairs the live version has yet to score for the queues and filters."""
        return int(scoring.is_waiting(Listing(self)).sum()) if self.models.live_number() else 0

    def work_off_backlog(self, *, progress: Progress | None = None) -> None:
        """Score them now. A worker does so by itself, between runs."""
        with progress_bar(progress) as report:
            scoring.score_waiting(self, report)

    def live_answer(self, item: str, question: str) -> Any:
        if question != LABEL or self.models.live_number() is None:
            return None
        if self.score([self.texts(item)], judged=False, progress=silent)["match"][0]:
            return MATCH
        # The model only says yes or no, and its no agrees with a hard negative.
        return HARD_NEGATIVE if self.answers_about(item).get(LABEL) == HARD_NEGATIVE else NO_MATCH

    def judge(self, item: str, judgement: str) -> None:
        """match, no_match, or hard_negative: no match that looks like one, which counts for more."""
        self.record([Decision(str(item), LABEL, judgement)])

    def add_pair(self, question: str, answer: str) -> str:
        """The id of this pair, which is added if it is new. It joins its question's split."""
        _check_typed(question, answer)
        question, answer = readable(question).strip(), readable(answer).strip()
        if not (question and answer):
            raise UserError(tr("A pair needs a question and an answer."))
        if (item := self.item_of(question, answer)) is None:
            item, like = mining.pair_id(question, answer), self._first_with(question)
            self.add_item(item, {"question": question, "answer": answer}, like or WHOLE_DATASET)
        return item

    def mark_keyword(self, item: str, keyword: str, is_keyword: bool = True) -> None:
        """Make some of the pair's text a keyword wherever it occurs in the pair, or stop it being one."""
        asked = questions.keyword_questions(self.texts(item), self.answers_about(item), keyword)
        if not asked:
            raise UserError(
                tr(
                    "“{keyword}” is in neither the question nor the answer of “{item}”.",
                    keyword=keyword,
                    item=item,
                )
            )
        self.record([Decision(item, question, is_keyword) for question in asked])

    def set_keyword(self, word: str, is_keyword: bool = True) -> None:
        """Make a word a keyword in every pair that has it, or in none."""
        self.record([Decision(WHOLE_DATASET, questions.TERM.of(fold(word.strip())), is_keyword)])

    def reject_triple(self, triple: Sequence[str], item: str | None = None) -> None:
        """Mark a triple as wrong for one item or, without one, everywhere."""
        self.record([Decision(item or WHOLE_DATASET, _triple_question(triple), False)])

    def add_triple(self, triple: Sequence[str]) -> None:
        """Add it to the graph. If its head is a synonym, it joins the triples of the standard name."""
        self.record([Decision(WHOLE_DATASET, _triple_question(triple), True)])

    def add_synonym(self, alias: str, name: str) -> None:
        """Look `alias` up in the graph as `name`, which must be a head."""
        known, alias, name = live.knowledge(self), alias.strip(), name.strip()
        if known.is_head(fold(alias)):
            raise UserError(
                tr("“{alias}” has triples of its own, which come before any synonym.", alias=alias)
            )
        if name and not known.is_head(fold(name)):
            raise UserError(
                tr(
                    "“{name}” is the head of no triple. Check its spelling, or add a triple first.",
                    name=name,
                )
            )
        self.record([Decision(WHOLE_DATASET, questions.SYNONYM.of(alias), name)])

    def knowledge_tables(self) -> dict[str, pd.DataFrame]:
        """`graph` and `aliases` as they stand, with people's edits."""
        return live.knowledge(self).tables()

    def labelled_items(self) -> pd.DataFrame:
        """`label` is 1, 0 or empty. `corrections` holds a pair's keyword and triple corrections."""
        items, label = self.items(), self.answers(LABEL)["value"]
        items.insert(3, "label", (label == MATCH).astype("Int64").where(label.notna()))
        hard = pd.Series(1, items.index, "Int64").where(label == HARD_NEGATIVE)
        noted = corrections.by_item(self)
        rest = [json.dumps(own, ensure_ascii=False) for own in noted.values()]
        column = pd.Series(rest, self.rows_of(noted), dtype="str")
        return items.assign(
            hard_negative=hard, corrections=column.reindex(items.index, fill_value="")
        )

    def _as_judged(self, pairs: Sequence[Pair], probability: np.ndarray) -> np.ndarray:
        verdicts = np.array(self._judgements(pairs), float)
        moved = after_judgement(probability, self.matcher().calibration.threshold, verdicts == 1)
        return np.where(np.isnan(verdicts), probability, moved)

    def _judgements(self, pairs: Sequence[Pair]) -> list[bool | None]:
        """For each pair, whether people have called it a match in the training split."""
        if not (known := judgements(self)):
            return [None] * len(pairs)
        texts = [(pair[0], pair[1]) for pair in pairs]
        sides = (text_keys([readable(each[side]) for each in texts]) for side in range(len(SIDES)))
        return list(map(known.get, combine_keys(*sides).tolist()))

    def _first_with(self, *texts: str) -> str | None:
        pairs = lookup(self)
        rows = pairs.rows_with(*map(readable, texts))
        return pairs.items["id"].iloc[rows[0]] if len(rows) else None


def _triple_question(triple: Sequence[str]) -> str:
    if isinstance(triple, str) or len(triple) != 3:
        raise UserError(tr("Give a triple as (head, relation, tail)."))
    return questions.TRIPLE.of(Triple(*(str(part).strip() for part in triple)))


def _check_typed(*texts: str) -> None:
    for text in texts:
        if not isinstance(text, str):
            raise UserError(tr("A question or an answer must be text, not {value!r}.", value=text))
        if len(text) > MAX_TYPED_LENGTH:
            raise UserError(
                tr(
                    "A text is longer than the limit of {limit:,} characters.",
                    limit=MAX_TYPED_LENGTH,
                )
            )
