"""Findings, progression and the report belong to the visit, whichever image they were said of."""

from datetime import date

import pytest

from core.medst import questions
from medrounds.labelling import Decision
from medrounds.tasks.patients.search import ReportTexts
from pages.tasks.patients import cards
from pages.tasks.patients.chart import chart
from tests.team.people import frozen, join
from training.patients.data import PatientData

IMAGES = ["a.png", "a-side.png", "b.png", "b-side.png"]


@pytest.fixture
def ann(write_set, load):
    manifest = """image,patient,date,view,report,findings,split
a.png,Ann,2021-03-01,PA,Small effusion.,Effusion,train
a-side.png,Ann,2021-03-01,LL,Small effusion.,Effusion,train
b-side.png,Ann,2021-03-14,LL,Lungs are clear.,No finding,train
b.png,Ann,2021-03-14,PA,Lungs are clear.,No finding,train
"""
    return load(write_set({"manifest.csv": manifest}, *IMAGES))


def swap(dataset, visit):
    dataset.correct_view(f"{visit}.png", "lateral")
    dataset.correct_view(f"{visit}-side.png", "frontal")


def exported(dataset, column):
    """In the rows of the second visit."""
    table = dataset.labelled_items().set_index("id")
    return table.loc[IMAGES[2:], column].astype(object).fillna("").tolist()


def test_swapping_views_changes_nothing_that_was_said(ann):
    ann.judge("b.png", "nodule", "present")
    ann.judge_progression("b.png", "a.png", "effusion", "stable")
    ann.correct_report("b.png", "A nodule.")

    def shown():
        sent = chart(ann, "Ann")
        prior, visit = sent["visits"]
        answers = sent["answers"][visit["leads"][0]]
        kept = [each for each in answers if each["question"]["kind"] != "view"]
        return prior["tags"], visit["report"], sorted(kept, key=str)

    before = shown()
    swap(ann, "a"), swap(ann, "b")
    assert shown() == before
    prior, image = ann.visits("Ann")["item"]
    assert (prior, image) == ("a-side.png", "b-side.png")
    ann.judge(image, "nodule", None)
    assert "nodule" not in ann.visit_of(image).findings()
    ann.judge(image, "nodule", "absent")
    ann.judge_progression(image, prior, "effusion", "improving")
    ann.correct_report(image, "No nodule.")
    assert exported(ann, "finding:nodule") == ["absent"] * 2
    assert exported(ann, "report") == ["No nodule."] * 2
    change = {"finding": "effusion", "prior": "a.png", "change": "improving"}
    assert exported(ann, "progression") == [[change]] * 2


def test_answers_on_two_views_are_a_dispute_that_nothing_stands_in_for(ann):
    mei = join(ann, "mei")
    ann.draw("b.png", "nodule", [1, 1, 9, 9])
    for dataset, image, prior, said, change in [
        (ann, "b.png", "a.png", "present", "stable"),
        (mei, "b-side.png", "a-side.png", "absent", "worsening"),
    ]:
        dataset.judge(image, "nodule", said)
        dataset.judge_progression(image, prior, "effusion", change)
    asked = {"finding:nodule", questions.progression("effusion", "a.png")}
    assert {case.question for case in ann.review.cases("disputed")} == asked
    data = PatientData(frozen(ann))
    [[_, example]] = data.runs(4)
    assert "nodule" not in example.findings and not example.regions
    assert data.progressions("train") == []
    ann.review.rule([Decision("b-side.png", "finding:nodule", "absent")])
    assert ann.visit_of("b.png").findings()["nodule"] == "absent"
    assert ann.boxes().empty and exported(ann, "boxes") == ["", ""]


def test_a_corrected_report_or_finding_is_what_every_search_finds(ann):
    def found(*search, **filters):
        return ann.patients(*search, **filters)["patient"].tolist()

    assert found("clear") == found(finding="effusion") == ["Ann"]
    ann.correct_report("b.png", "A zebra sign.")
    ann.judge("a.png", "effusion", "absent")
    assert found("zebra") == ["Ann"]
    assert found("clear") == found(finding="effusion") == []
    assert ReportTexts(ann).documents().parts[0].tolist() == ["Small effusion.", "A zebra sign."]
    ann.correct_report("a.png", ""), ann.correct_report("b.png", "")
    assert found(report=True) == []


def test_a_box_around_an_absent_finding_makes_it_present(ann):
    ann.draw("b-side.png", "effusion", [1, 1, 9, 9])
    assert exported(ann, "finding:effusion") == ["present"] * 2
    ann.undo()
    assert exported(ann, "finding:effusion") == ["absent"] * 2


def test_a_queue_asks_once_a_visit(ann):
    swap(ann, "b")
    assert cards.candidates(ann, "finding:nodule") == ["a.png", "b.png"]
    queue = ann.queues.create("nodules", "finding:nodule", overlap=0)
    for image in ann.queues.claim(queue):
        ann.judge(image, "nodule", "absent")
    assert vars(ann.queues.progress(queue)) == {"wanted": 2, "done": 2, "own": 2}


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        ("2021-03-01,Clear.", "2021-03-01,Clear.", True),
        ("2021-03-01,Clear.", "2021-03-01,Worse.", False),
        ("2021-03-01 08:00,", "2021-03-01 20:00,", False),
        (",", ",", False),
    ],
)
def test_two_frontals_share_answers_unless_the_file_tells_them_apart(
    write_set, load, first, second, is_shared
):
    manifest = f"image,patient,date,report\n1.png,p,{first}\n2.png,p,{second}\n"
    dataset = load(write_set({"manifest.csv": manifest}, "1.png", "2.png"))
    dataset.judge("2.png", "nodule", "present")
    assert [bool(visit.findings()) for visit in dataset.timeline("p")] == [is_shared, True]
    dataset.correct_view("2.png", "lateral")
    assert dataset.visit_of("1.png").findings() == {"nodule": "present"}


def test_two_people_who_box_the_same_place_agree(ann):
    ann.draw("a.png", "effusion", [1, 1, 20, 20])
    join(ann, "mei").draw("a.png", "effusion", [2, 2, 20, 20])
    assert ann.boxes()["x"].tolist() == [1]
    assert ann.review.counts("disputed") == ann.review.counts("outvoted") == {}
    assert ann.review.agreement()["observed"].tolist() == [1]
    join(ann, "omar").draw("a.png", "effusion", [30, 1, 5, 5])
    assert [case.item for case in ann.review.cases("outvoted")] == ["a.png"]


def test_an_export_that_is_imported_again_leaves_a_visits_answers_with_their_author(
    ann, load, tmp_path
):
    before, mei = ann.labelled_items(), join(ann, "mei")
    mei.judge("b.png", "effusion", "present")
    mei.judge_progression("b.png", "a.png", "effusion", "stable")
    mei.correct_report("b.png", "A zebra sign.")
    load(ann.export(tmp_path / "all.zip"))
    ann.review.undo_person("mei", date(2020, 1, 1))
    assert ann.labelled_items().to_json() == before.to_json()


def test_an_overruled_box_outlasts_replacing_the_data_with_its_export(write_set, load, tmp_path):
    boxes = "image,phrase,x,y,width,height\n1.png,nodule,1,1,9,9\n"
    dataset = load(
        write_set({"manifest.csv": "image,patient\n1.png,p\n", "boxes.csv": boxes}, "1.png")
    )
    dataset.judge("1.png", "nodule", "absent")
    assert dataset.boxes().empty
    load(dataset.export(tmp_path / "all.zip"), replace=True)
    dataset.undo()
    assert dataset.boxes()["phrase"].tolist() == ["nodule"]
