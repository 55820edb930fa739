import re

import pytest

from medrounds.contract.cases import Passage, Poll
from medrounds.masking import Masker, identifiers_in
from medrounds.stories import document
from medrounds.tasks.qa.story import PairCase


def masked(text, identifiers=(), words=()):
    return re.sub("█+", "█", Masker(identifiers, words, by_rule=True).text(text))


@pytest.mark.parametrize(
    "date",
    [
        *["2021-03-14", "2021/3/14", "2021-03-14T08:30:00", "14.03.2021", "3/14/21", "20210314"],
        *["03/2021", "14 March 2021", "14-MAR-21", "14th of March", "March 14, 2021", "Mar. 14"],
        *["March 2021", "2021年3月14日", "3月14号", "二〇二一年三月十四日", "２０２１年３月"],
        *[
            "5/31",
            "31/5",
            "05/31",
            "５／３１",
            "05-31",
            "28-Feb",
            "Feb-28",
            "28feb",
            "28FEB21",
            "5月31",
        ],
        *["5 march", "march 5", "5 may", "5th of march", "5. March", "Feb '21", "28/Feb/2021"],
    ],
)
def test_a_date_is_masked_however_it_is_written(date):
    assert masked(f"Seen {date}, stable.") == "Seen █, stable."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mrs Abara has a cough.", "Mrs █ has a cough."),
        ("Discussed with Dr. J. O'Neill today.", "Discussed with Dr. █ today."),
        ("Name: Ann Lee\nMRN: 77-12\nLungs clear.", "Name: █\nMRN: █\nLungs clear."),
        ("Patient: Lee, Ann DOB: 1/2/50. Lungs clear.", "Patient: █ DOB: █. Lungs clear."),
        ("Compared with the film of 3/14.", "Compared with the film of █."),
        ("Call 617-555-0123 or ann@example.org.", "Call █ or █."),
        ("姓名：王芳，住院号：A12，咳嗽三天", "姓名：█，住院号：█，咳嗽三天"),
        (
            "患者：王芳，年龄：25此前体健。病人：我母亲患糖尿病",
            "患者：█，年龄：█此前体健。病人：我母亲患糖尿病",
        ),
        ("我叫王小芳，电话13812345678，身份证11010119900307123X", "我叫█，电话█，身份证█"),
    ],
)
def test_names_numbers_and_header_fields_are_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "A 5 mm nodule at T4-T5, 2.5 x 1.2 cm, may be benign. BP 120/80.",
        "Opacity of 1/3 of the right lung. Follow up in 3-6 months.",
        "The lower 1/3 is clear. Level L4/5. These 2 may be old. 每次1/2片",
        "Platelets 150000, decreased 10 percent. The MR Angiogram was normal.",
        "每日3次，每次0.5g，连服3个月，血压140/90。",
    ],
)
def test_clinical_text_is_left_alone(text):
    assert masked(text, ["5"]) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Unlike patients 92 and 117, she", "Unlike patients █, she"),
        ("Compare with 117.", "Compare with █."),
        ("Pt. no. 92, pt92, P92 and (092)", "Pt. no. █, pt█, P█ and (█)"),
        ("92号患者，病例92，与１１７相似", "█号患者，病例█，与█相似"),
        ("92/117, 92-117, 92's film, 92_1.png", "█/█, █-█, █'s film, █_1.png"),
        ("zk4471, ZK 4471, and 345", "█, █, and █"),
        ("Patients B and A have a cough.", "Patients B and █ have a cough."),
        ("Patients 7, 8 and 9 are not pinned; 6号病人", "Patients █ are not pinned; █号病人"),
        ("Saturation 92%, 117 mm, 1.92 or 920", "Saturation 92%, 117 mm, 1.92 or 920"),
    ],
)
def test_a_patients_id_is_masked_wherever_it_is_no_measure(text, expected):
    assert masked(text, ["92", "117", "ZK-4471", "000345", "A"]) == expected


def test_a_short_value_identifies_only_as_a_patients_number():
    record = {"group": "92", "mrn": "7", "patient_age": "45", "study": "1", "name": "Lee A"}
    assert identifiers_in([record], "group") == ["7", "92", "Lee", "Lee A"]


def test_a_patients_own_identifiers_are_found_in_free_text():
    record = {"group": "5", "PatientName": "LEE^ANN", "住院号": "Z12", "finding": "nodule"}
    text = "Patient 5, Ann Lee (z12), has a 5 mm nodule and sleeps well."
    expected = "Patient █, █ █ (█), has a 5 mm nodule and sleeps well."
    assert masked(text, identifiers_in([record], "group")) == expected


def test_further_words_are_taken_literally():
    assert (
        masked("At St  Mary (a.b), 在协和医院", words=["st mary", "(a.b)", "协和"])
        == "At █ █, 在█医院"
    )


def test_a_mark_keeps_its_place_and_a_masked_length_does_not_show():
    text = Masker(["Featherstonehaugh"], [], by_rule=True).text("Featherstonehaugh: <b> effusion")
    poll = Poll(topic="pair", item="", question="", options=["match"], model="match")
    known = {"version": 1, "is_sample": False, "is_held_out": True, "performance": None}
    passages = [Passage(text=text, marks=[(0, 4), (23, 31)]), Passage(text="{{ title }}")]
    case = PairCase(task="qa", item="", subject="", polls=[poll], passages=passages, **known)
    page = document.render("<i>", [case], is_masked=True)
    assert "<p>███: &lt;b&gt; <mark>effusion</mark></p>" in page
    assert "<p>{{ title }}</p>" in page
    assert "<i>" not in page
