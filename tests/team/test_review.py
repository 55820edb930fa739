import math
from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from medrounds import UserError
from medrounds.labelling import Decision
from medrounds.store.schema import now
from medrounds.team import agreement, log_tables
from pages.tasks import topics_of, view_of
from tests.team.people import QUESTION, held, join, vote

on_both = pytest.mark.usefixtures("both_databases")


def votes(**answers):
    rows = [
        (item, person, answer)
        for person, own in answers.items()
        for item, answer in enumerate(own)
        if answer != "."
    ]
    return pd.DataFrame(rows, columns=["item", "person", "answer"])


@pytest.mark.parametrize(
    ("answers", "alpha"),
    [
        # Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011), examples A, B and C.
        ({"a": "0100000010", "b": "1110010000"}, 0.095),
        ({"a": "aabbdcccedda", "b": "babbbccceddd"}, 0.692),
        (
            {"a": "123321412...", "b": "1233224125.3", "c": ".3332342251.", "d": "12332441251."},
            0.743,
        ),
        # Wikipedia's article on alpha.
        ({"a": ".....34121133.3", "b": "1.213343.......", "c": "..21344.21133.4"}, 0.691),
    ],
)
def test_alpha_matches_the_published_examples(answers, alpha):
    assert round(agreement.krippendorff(votes(**answers)).beyond_chance, 3) == alpha


@pytest.mark.parametrize(
    ("cells", "kappa"),
    # The three two-by-two tables in Wikipedia's article on Cohen's kappa.
    [((20, 5, 10, 15), 0.4), ((45, 15, 25, 15), 0.1304), ((25, 35, 5, 35), 0.2593)],
)
def test_kappa_matches_the_published_examples(cells, kappa):
    a, b = (
        "".join(answer * n for answer, n in zip(own, cells, strict=True))
        for own in ("yynn", "ynyn")
    )
    assert round(agreement.cohen(votes(a=a, b=b))["a", "b"].beyond_chance, 4) == kappa


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from("xyz")), max_size=20))
def test_kappa_matches_scikit_learn(pairs):
    a, b = zip(("x", "y"), *pairs, strict=True)
    found = agreement.cohen(votes(a=a, b=b))["a", "b"]
    assert found.beyond_chance == pytest.approx(cohen_kappa_score(a, b))


def test_agreement_is_undefined_without_overlap_or_variety():
    for given_answers in (votes(a="x.", b=".y"), votes(a="xxx", b="xxx", c="xxx", d="xx.")):
        assert math.isnan(agreement.krippendorff(given_answers).beyond_chance)
        assert all(
            math.isnan(each.beyond_chance) for each in agreement.cohen(given_answers).values()
        )


@on_both
def test_an_untouched_data_set_has_nothing_to_review(drugs):
    review = drugs.review
    tables = (
        review.agreement(),
        review.pairwise(QUESTION),
        review.confusion(QUESTION),
        review.people(),
    )
    assert all(table.empty for table in (*tables, review.class_confusion({QUESTION: "member"})))
    assert review.cases() == []


@on_both
def test_cases_move_from_disputed_to_ruled(drugs):
    a, b, c = (join(drugs, name) for name in "abc")
    for who, item, value in [
        *[(a, "0", "member"), (b, "0", "not_member")],
        *[(a, "1", "member"), (b, "1", "member"), (c, "1", "not_member")],
        *[(a, "2", "not_member"), (a, "2", "member"), (b, "2", "member")],
    ]:
        vote(who, item, value)
    c.notes.add("3", QUESTION, "flag", "Two drugs share this name.")

    def cases():
        kinds = ("disputed", "outvoted", "flagged", "ruled")
        return ["".join(case.item for case in drugs.review.cases(kind)) for kind in kinds]

    assert cases() == ["0", "1", "3", ""]
    assert drugs.review.cases()[0].votes == {"a": "member", "b": "not_member"}
    assert drugs.review.counts("flagged") == {QUESTION: 1}
    drugs.review.rule([Decision(item, QUESTION, "member") for item in "035"], version_shown=2)
    assert drugs.history("5")["version_shown"].tolist() == [2]
    drugs.classes.create("c")
    assert cases() == ["", "1", "", "035"]
    a.notes.add("0", QUESTION, "flag")
    assert cases()[2] == "0"
    drugs.notes.close(*drugs.notes.open()["id"])
    assert cases()[2] == ""

    people = drugs.review.people().set_index("person")
    assert people.loc[["a", "b"], ["answers", "ruled", "upheld"]].values.tolist() == [
        [3, 1, 1],
        [3, 1, 0],
    ]
    assert drugs.review.agreement()["items"].tolist() == [3]
    assert drugs.review.confusion(QUESTION).loc['"member"', '"not_member"'] == 2


def test_class_confusion_names_the_class_chosen_instead(drugs):
    a, b = join(drugs, "a"), join(drugs, "b")
    for item in "012":
        vote(a, item, "member", "class:c")
        vote(b, item, "not_member", "class:c")
        vote(b, item, "member", "class:d")
    vote(a, "2", "member", "class:d")
    found = drugs.review.class_confusion({"class:c": "member", "class:d": "member"})
    assert found.values.tolist() == [["class:c", "class:d", 2]]


@on_both
def test_undoing_a_bulk_edit_keeps_what_was_changed_since(drugs):
    a = join(drugs, "a")
    vote(a, "0", "not_member")
    a.record([Decision(item, QUESTION, "member") for item in "012"])
    vote(a, "2", "hard_negative")
    [bulk] = drugs.review.changes(at_least=2)["request"]
    assert drugs.review.undo_change(bulk) == 2
    assert held(drugs) == {"0": "not_member", "2": "hard_negative"}
    assert drugs.review.changes().set_index("request").loc[bulk, "is_undone"]


@on_both
def test_undoing_a_persons_work_since_a_time_spares_the_rest_and_can_be_undone(drugs):
    a, b = join(drugs, "a"), join(drugs, "b")
    a.classes.create("c", ["0"])
    since = now()
    vote(a, "0", "not_member")
    vote(a, "1", "member")
    a.classes.rename("c", "nonsense")
    vote(b, "2", "member")
    before = held(drugs)
    assert drugs.review.undo_person("A", since) == 3
    assert held(drugs) == {"0": "member", "2": "member"} and drugs.classes.get("c").name == "c"
    drugs.undo()
    assert held(drugs) == before
    with pytest.raises(UserError, match="nothing to undo"):
        drugs.review.undo_person("a", date(2999, 1, 1))

    assert set(drugs.history(person="b")["item"]) == {"2"}
    assert set(drugs.history(question=QUESTION)["question"]) == {QUESTION, "class-name:c"}
    assert drugs.history(last=2).equals(drugs.history().tail(2).reset_index(drop=True))


def test_entity_cards_show_the_model_only_when_not_blind(entities):
    question, hook = next(iter(topics_of(entities))), view_of(entities.task)
    items = hook.candidates(entities, question)[:3]
    assert items == entities.expand_class(question.removeprefix("class:"), 3)["id"].tolist()
    for blind in (True, False):
        rows = hook.cards(entities, question, items, blind)
        assert [row.item for row in rows] == items
        assert all(("The model's" in str(row.lines)) != blind for row in rows)


@on_both
def test_the_tables_follow_the_log_as_a_fresh_reading_would(drugs):
    a, b = join(drugs, "a"), join(drugs, "b")
    steps = [
        lambda: vote(a, "0", "member"),
        lambda: b.record([Decision(item, QUESTION, "not_member") for item in "01"]),
        lambda: drugs.review.rule([Decision("0", QUESTION, "member")]),
        lambda: vote(a, "0", "hard_negative"),
        b.undo,
        drugs.undo,
    ]
    for step in steps:
        step()
        with drugs.reading() as connection:
            for table, read in (("votes", "_read_votes"), ("requests", "_read_requests")):
                both = (
                    getattr(log_tables, table)(drugs),
                    getattr(log_tables, read)(connection, drugs.id, None, ()),
                )
                kept, fresh = (sorted(each.to_csv(index=False).splitlines()) for each in both)
                assert kept == fresh
