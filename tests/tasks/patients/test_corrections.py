import pytest

from core.common.errors import UserError
from medrounds.labelling import Decision
from pages.tasks import view_of
from pages.tasks.patients import cards
from pages.tasks.patients.chart import chart
from training.patients.data import PatientData
from training.snapshot import Snapshot


def correct_everything(ward):
    ward.correct_report("a.png", "Mrs Abara has a nodule.")
    ward.draw("a.png", "Abara's scar", [1, 2, 10, 10])
    ward.judge_map("b.png", "effusions", False, [0, 0, 9, 9])
    ward.judge("b.png", "Nodule", "present")
    ward.judge_progression("b.png", "a.png", "effusion", "stable")
    ward.correct_view("c.png", "lateral")


def test_patient_text_stays_out_of_events_and_addresses(ward):
    correct_everything(ward)
    assert "abara" not in ward.history().to_csv().lower()
    assert ward.visits("Ann")["report"][0] == "Mrs Abara has a nodule."
    assert not {"Ann", "a.png"} & set(
        view_of(ward.task).address(ward, "a.png", "finding:nodule").values()
    )


def test_every_correction_reaches_training(ward, tmp_path):
    correct_everything(ward)
    snapshot = Snapshot(tmp_path / "snapshot", ward.workspace.files)
    snapshot.write(ward.items().assign(split="train"), ward.labels(), {})
    data = PatientData(snapshot)
    [first, second], [lone] = data.runs(4)
    assert first.text == "Mrs Abara has a nodule."
    regions = [(r.phrase, r.inside) for example in (first, second) for r in example.regions]
    assert regions == [("abara s scar", True), ("effusion", False)]
    assert second.findings["nodule"]
    assert ("effusion", "stable") in [(p.finding, p.change) for p in data.progressions("train")]
    assert lone.visit.frontal is None
    # Sentences made from labels are for training only.
    assert "nodule" in lone.text
    assert chart(ward, "Bo")["visits"][0]["report"] == ""


def test_reference_labels_are_for_scoring_alone(write_set, load, tmp_path):
    folder = write_set({"m.csv": "image,patient,findings,split\na.png,p,Mass,train\n"}, "a.png")
    dataset = load(folder, reference=True)
    snapshot = Snapshot(tmp_path / "snapshot", dataset.workspace.files)
    snapshot.write(dataset.items(), dataset.labels(), dataset.table_names())
    assert PatientData(snapshot).visits("train")[0].findings() == {}
    [scored] = PatientData(snapshot, with_reference=True).visits("train")
    assert scored.findings() == {"mass": "present"}


def test_corrections_survive_export_and_import(ward, load, tmp_path):
    correct_everything(ward)
    again = load(ward.export(tmp_path / "all.zip"), "again")
    assert again.labelled_items().to_json() == ward.labelled_items().to_json()


def test_a_corrected_view_regroups_the_visit_and_can_be_undone(ward):
    ward.correct_view("a-side.png", "frontal")
    assert ward.visits("Ann")["step"].tolist() == [0, 0, 1]
    assert "within one visit is unknown" in chart(ward, "Ann")["order"]["text"]
    ward.undo()
    assert len(ward.visits("Ann")) == 2


@pytest.mark.parametrize(
    ("question", "value", "cause"),
    [
        ("report", "Her own words", "stays out of the log"),
        ("finding:effusion", "maybe", "present, absent"),
        ("finding:" + "long " * 20, "present", "1 to 40"),
        ("box:effusion", [[30, 0, 20, 5]], "40 by 30"),
        ("box:effusion", [[0, 0, 0, 5]], "positive width"),
        ("box:" + "0" * 64 + ".txt", [[0, 0, 5, 5]], "1 to 40"),
        ("map:effusion", True, "verdict"),
        ("progression:effusion@0", "stable", "same patient"),
        ("mood", "fine", "not asked"),
    ],
)
def test_a_malformed_answer_is_refused(ward, question, value, cause):
    with pytest.raises(UserError, match=cause):
        ward.record([Decision("a.png", question, value)])


def test_search_and_filters(ward):
    def found(*search, **filters):
        return ward.patients(*search, **filters)["patient"].tolist()

    assert found() == ["Ann", "Bo"]
    assert found("SMALL eff") == found(lateral=True) == found(least_visits=2) == ["Ann"]
    assert found(finding="nodules") == ["Bo"]
    assert found("(") == []


def test_without_a_model_there_is_no_map(ward):
    with pytest.raises(UserError, match="no map of “effusion” yet"):
        ward.attention("a.png", "effusion")
    assert ward.live_answer("a.png", "finding:effusion") is None


def test_cards_show_the_prior_and_hide_the_report_when_blind(ward):
    question = "finding:effusion"
    assert sorted(cards.candidates(ward, question)) == ["a.png", "b.png", "c.png"]
    [seen], [blind] = (cards.cards(ward, question, ["b.png"], b) for b in (False, True))
    assert [caption for _, caption in seen.figures] == ["Prior: 2021-03-01", "2021-03-14, Frontal"]
    assert seen.lines
    assert not blind.lines
