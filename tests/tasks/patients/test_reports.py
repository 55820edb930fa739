import pytest

from core.medst import lexicon, reports
from core.medst.settings import COMPACT
from training.patients.data import PatientData, has_chinese_reports
from training.snapshot import Snapshot

SIGNS = {"present": "+", "absent": "-", "uncertain": "?"}


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("No pneumothorax or pleural effusions.", "-pneumothorax -effusion"),
        ("No edema, but a nodule. Mass.", "-edema +nodule +mass"),
        ("Clear of edema or effusion. A clear mass.", "-edema -effusion +mass"),
        ("No consolidation, large\neffusion, or mass", "-consolidation -effusion -mass"),
        ("No pneumothorax, small left effusion.", "-pneumothorax +effusion"),
        ("No change in the 2.5 cm nodule.", "+nodule"),
        ("Cardiomegaly, the effusion has resolved.", "+cardiomegaly -effusion"),
        ("Edema, effusion or mass are not seen.", "-edema -effusion -mass"),
        ("The effusion has not resolved. Nearly resolved edema.", "+effusion +edema"),
        ("Pneumonia cannot be excluded", "?pneumonia"),
        ("No effusion, pneumonia is not entirely excluded.", "-effusion ?pneumonia"),
        ("Cannot rule out pneumonia.", "?pneumonia"),
        ("Evaluate for pneumothorax", "?pneumothorax"),
        ("Opacity may be atelectasis or pneumonia.", "+opacity ?atelectasis ?pneumonia"),
        ("Atelectasis vs. pneumonia.", "?atelectasis ?pneumonia"),
        ("No opacity to suggest pneumonia.", "-opacity -pneumonia"),
        ("The heart is mildly enlarged.", "+cardiomegaly"),
        ("The heart is not enlarged.", "-cardiomegaly"),
        ("Pericardial effusion and subcutaneous emphysema.", ""),
        ("未见胸腔积液及气胸", "-effusion -pneumothorax"),
        ("未见气胸，右侧胸腔少量积液。", "-pneumothorax +effusion"),
        ("双肺无实变、结节或肿块,心影稍增大", "-consolidation -nodule -mass +cardiomegaly"),
        ("心影未见增大。胸腔内未见积液。", "-cardiomegaly -effusion"),
        ("右下肺斑片影，考虑肺炎。", "+opacity ?pneumonia"),
        (
            "肺炎不能排除。不除外肺不张。肺水肿可能大。结节？",
            "?pneumonia ?atelectasis ?edema ?nodule",
        ),
        ("左侧气胸较前无明显变化，胸腔积液已吸收。", "+pneumothorax -effusion"),
        ("肺炎较前部分吸收。未见明显变化的结节。", "+pneumonia +nodule"),
        (
            "No pneumothorax\r\nSmall effusion\nEdema can’t be excluded",
            "-pneumothorax +effusion ?edema",
        ),
        (
            "未见气胸\n肺结节．双肺未见实变 右侧胸腔积液",
            "-pneumothorax +nodule -consolidation +effusion",
        ),
        ("请评估有无气胸", "?pneumothorax"),
        ("右侧液气胸。心包积液。", "+effusion +pneumothorax"),
    ],
)
def test_a_mention_is_present_absent_or_uncertain(report, expected):
    found = [SIGNS[each.presence] + each.finding for each in reports.mentions(report)]
    assert found == expected.split()


@pytest.mark.parametrize(
    ("report", "read"),
    [
        ("No effusion. A nodule.", {"effusion": "absent", "nodule": "present", "积液": None}),
        ("INDICATION: Pneumonia. FINDINGS: No pneumonia.", {"pneumonia": "absent"}),
        ("History: pneumonia. There is edema.", {"pneumonia": "uncertain", "edema": "present"}),
        ("No left effusion. Possible right effusion.", {"effusion": "uncertain"}),
        ("Derrame pleural derecho, no neumotórax.", {"effusion": None, "积液": None}),
        ("Kein Pneumothorax.", {"pneumothorax": None}),
        ("右侧胸腔积液。", {"effusion": "present", "积液": "present", "mass": "absent"}),
        ("未见胸腔积液。", {"effusion": "absent", "积液": "absent"}),
    ],
)
def test_a_whole_report_is_read_for_the_findings_that_are_spelt_in_its_language(report, read):
    found = reports.findings_in(report, {"胸 腔 积 液": "积液"})
    assert {name: found.get(name) for name in read} == read


@pytest.mark.parametrize("own", ["effusion", "胸腔积液", "胸 腔 积 液"])
def test_a_finding_is_found_under_the_sets_own_name(own):
    for phrase in ("Pleural effusions", "胸水", "胸腔积液"):
        assert lexicon.name_among(phrase, ["mass", own]) == own


def test_chinese_reports_teach_what_they_say_through_a_backbone_that_reads_them(
    write_set, load, tmp_path
):
    manifest = "image,patient,report,split\na.png,p,未见胸腔积液及气胸。肺炎待排。见结节。,train\n"
    dataset = load(write_set({"manifest.csv": manifest}, "a.png"))
    snapshot = Snapshot(tmp_path / "snapshot", dataset.workspace.files)
    snapshot.write(dataset.items(), dataset.labels(), {})
    [[example]] = PatientData(snapshot).runs(4)
    taught = [example.findings.get(n) for n in ("effusion", "pneumothorax", "pneumonia", "nodule")]
    assert taught == [False, False, None, True]
    assert has_chinese_reports(snapshot)
    assert "multilingual" in COMPACT.for_chinese().text_backbone
