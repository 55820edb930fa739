"""Whose a radiograph is and when, whether it is one at all, and how its pixels look."""

import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from core.formats.reading import BadRows, NeedsChoice
from core.formats.xray.pixels import read_pixels
from core.formats.xray.views import CODES, view_in
from tests.data.files import png, write_files
from tests.data.readers import RAMP, dicom, read


@pytest.fixture
def pacs(tmp_path):
    """Reads a folder with a DICOM file 0.dcm, 1.dcm and so on for each set of tags."""

    def pacs(*tags, files=(), **choices):
        for at, own in enumerate(tags):
            dicom(tmp_path / f"{at}.dcm", **own)
        return read("patients", write_files(tmp_path, dict(files)), **choices)

    return pacs


def of_each(result, column):
    return [*result.column(column).values()]


def item(**tags):
    found = pydicom.Dataset()
    found.update(tags)
    return found


def test_a_table_says_what_it_knows_and_the_headers_the_rest(pacs):
    table = "image,patient,view,findings\n0.dcm,,,Edema\n1.dcm,Ann,lateral,\n2.dcm,Ann,,"
    later = {"StudyDate": "20210601"}
    result = pacs({}, later, {"BodyPartExamined": "KNEE"}, files={"labels.csv": table})
    assert result.column("patient", "date", "view") == {
        "0.dcm": ("P1", "2021-03-01", "frontal"),
        "1.dcm": ("Ann", "2021-06-01", "lateral"),
    }
    assert ([*result.left_out()], [*result.left_out("rows")]) == (["2.dcm"], ["4"])


@pytest.mark.parametrize("id", [None, "ANONYMOUS", "Unknown"])
def test_studies_without_an_id_of_their_own_are_not_one_patient(pacs, id):
    studies = {"PatientID": id}, {"PatientID": id, "StudyDate": "20210601"}, {"PatientID": "ANON17"}
    assert len({*of_each(pacs(*studies), "patient")}) == 3
    assert len({*of_each(pacs(assume={"patients": "one"}), "patient")}) == 2


@pytest.mark.parametrize("tag", [{"PatientSex": "M"}, {"PatientBirthDate": "19900101"}])
def test_one_id_for_two_people_stops_the_import(pacs, tag):
    first = {"PatientSex": "F", "PatientBirthDate": "19500101"}
    with pytest.raises(NeedsChoice, match=r"“P1”.*--assume ids=apart"):
        pacs(first, first | tag, first)
    assert of_each(pacs(assume={"ids": "apart"}), "patient") == ["P1", "P1~2", "P1"]
    assert of_each(pacs(assume={"ids": "same"}), "patient") == ["P1"] * 3


def test_an_id_holds_only_for_its_issuer_also_in_a_later_import(pacs, workspace, tmp_path):
    result = pacs({"IssuerOfPatientID": "North"}, {"IssuerOfPatientID": "South"})
    assert of_each(result, "patient") == ["P1 (North)", "P1 (South)"]
    for at in (0, 1, 1, 0):
        dataset = workspace.import_dataset("patients", tmp_path / f"{at}.dcm", name="t")
    assert dataset.items()["patient"].tolist() == ["P1", "P1 (South)"]


def test_a_later_import_says_when_a_patients_sex_differs(workspace, tmp_path):
    for sex in "FM":
        path = dicom(tmp_path / f"{sex}.dcm", PatientSex=sex)
        notes = workspace.import_dataset("patients", path, name="t").import_notes
    assert any("another sex" in note and "“P1”" in note for note in notes)


def test_ids_in_a_table(tmp_path):
    def patients(*rows, header="image,patient", **choices):
        table = "\n".join([header, *(f"{at}.png,{row}" for at, row in enumerate(rows))])
        files = {f"ward/{at}.png": png(at) for at in range(2)} | {"list.csv": table}
        return of_each(read("patients", write_files(tmp_path, files), **choices), "patient")

    with pytest.raises(BadRows, match=r"line 2: the patient “2.02103E\+11” is what a spreadsheet"):
        patients("2.02103E+11", "7")
    with pytest.raises(NeedsChoice, match="sex or birth date differ"):
        patients("7,女", "7,male", header="image,patient,性别")
    with pytest.raises(NeedsChoice, match=r"--column patient=HEADER.*--assume patients=images"):
        patients("PA", "PA", header="image,view")
    assert patients("PA", "PA", header="image,view", assume={"patients": "images"}) == ["0", "1"]
    assert patients("N/A", "N/A") == ["0", "1"]
    assert patients("007", "7") == ["007", "7"]
    assert patients("007", "7.0", assume={"spelling": "same"}) == ["007", "007"]


def test_time_zones_do_not_swap_two_visits(pacs, tmp_path):
    east = {"StudyDate": "20210302", "StudyTime": "0100", "TimezoneOffsetFromUTC": "+0800"}
    west = {"StudyTime": "2000", "TimezoneOffsetFromUTC": "-0500"}
    first, second = of_each(pacs(east, west), "date")
    assert first < second
    table = "image,patient,date\n0.dcm,P,2021-03-02T01:00:00+08:00\n1.dcm,P,2021-03-01 20:00Z"
    assert of_each(pacs(files={"a.csv": table}), "date") == [
        "2021-03-01 17:00:00",
        "2021-03-01 20:00:00",
    ]


def test_folders_named_for_splits_findings_views_and_patients(tmp_path):
    def folders(*names, **choices):
        root = tmp_path / str(len([*tmp_path.iterdir()]))
        return read(
            "patients", write_files(root, {n: png(at) for at, n in enumerate(names)}), **choices
        )

    sorted_out = folders(
        "set/train/NORMAL/1.png", "set/train/COVID/2.png", "set/val/COVID/3.png", "set/masks/1.png"
    )
    assert sorted_out.column("patient", "split", by="file") == {
        "1.png": ("1", "train"),
        "2.png": ("2", "train"),
        "3.png": ("3", "dev"),
    }
    assert [said["covid"] for said in sorted_out.said().values()] == [
        "present",
        "absent",
        "present",
    ]
    by_patient = folders("images/P1/a.png", "images/P1/lateral/b.png", "images/P2/a.png")
    assert [*by_patient.column("patient", "view").values()] == [
        ("P1", ""),
        ("P1", "lateral"),
        ("P2", ""),
    ]
    rare = folders("Kyphosis/1.png", "Scoliosis/2.png", assume={"folders": "findings"})
    assert rare.said()["Kyphosis/1.png"] == {"kyphosis": "present", "scoliosis": "absent"}
    with pytest.raises(NeedsChoice, match="--assume finding=NAME"):
        folders("positive/1.png", "negative/2.png")
    numbered = [f"{split}/{n}/{split}{n}.png" for split in ("train", "test") for n in (0, 1, 2)]
    with pytest.raises(NeedsChoice, match="--assume folders=nothing"):
        folders(*numbered)
    assert len({*of_each(folders(*numbered, assume={"folders": "nothing"}), "patient")}) == 6


@pytest.mark.parametrize(
    ("tags", "why"),
    [
        ({"BodyPartExamined": "LSPINE"}, "body part"),
        ({"SeriesDescription": "胸椎正位"}, "body part"),
        ({"Modality": "MG"}, "mammogram"),
        ({"Modality": "OT", "SeriesDescription": "Dose report"}, "document"),
        ({"ConversionType": "SD"}, "document"),
        ({"Modality": "XA"}, "not a radiograph"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "FOR PROCESSING"),
        ({"SOPClassUID": pydicom.uid.DigitalXRayImageStorageForProcessing}, "FOR PROCESSING"),
        ({"ViewPosition": "RAO"}, "oblique"),
    ],
)
def test_what_is_no_chest_radiograph_is_left_out_and_listed(pacs, tags, why):
    result = pacs({"BodyPartExamined": "ABDOMEN", "SeriesDescription": "Chest PA"}, tags)
    assert of_each(result, "file") == ["0.dcm"]
    assert why in result.left_out()["1.dcm"]
    assert len(pacs(assume={"body": "chest"}).imported.items) == 1 + (why == "body part")


def test_a_patients_cd(pacs):
    extras = {
        "AUTORUN.INF": "[autorun]",
        "index.csv": "a,b\n1,2",
        "web/0.jpg": png(1),
        "DICOMDIR": "",
    }
    result = pacs({"BurnedInAnnotation": "YES"}, {}, files=extras)
    assert of_each(result, "burned_in") == ["yes", ""]
    assert result.left_out().keys() == extras.keys()
    assert len(pacs(assume={"pictures": "radiographs"}).imported.items) == 3


def test_views_by_code_and_by_description(pacs):
    coded = {
        "ViewPosition": None,
        "ViewCodeSequence": [item(CodeValue="399173006", CodeMeaning="左")],
    }
    described = (
        {"ViewPosition": None, "SeriesDescription": text} for text in ("胸部后前位", "胸部正侧位")
    )
    assert of_each(pacs(coded, *described), "view") == ["lateral", "frontal", ""]
    for code in codes.cid4010.concepts.values():
        if code.value in CODES:
            assert CODES[code.value] == view_in(code.meaning)
    assert view_in("Left lateral decubitus").side == "frontal"


@pytest.mark.parametrize("syntax", ["implicit", "explicit"])
def test_a_file_with_no_preamble_and_no_extension(tmp_path, syntax):
    path = dicom(tmp_path / "IM1", bare=syntax)
    assert of_each(read("patients", tmp_path), "patient") == ["P1"]
    assert read_pixels(path) == pytest.approx(RAMP / 4095, abs=1e-3)


@pytest.mark.parametrize("window", [(20_000, 100), (40, 80), (2000, 0.5)])
def test_a_window_that_misses_the_pixels_is_not_applied(pacs, tmp_path, window):
    result = pacs(dict(zip(("WindowCenter", "WindowWidth"), window, strict=True)))
    assert read_pixels(tmp_path / "0.dcm") == pytest.approx(RAMP / 4095, abs=1e-3)
    assert ("window misses" in result.notes) == (window[1] > 1)


@pytest.mark.parametrize("look", ["MONOCHROME1", "MONOCHROME2"])
def test_padding_is_black_and_takes_none_of_the_range(tmp_path, look):
    path = dicom(
        tmp_path / "a", np.vstack([RAMP, RAMP * 0 + 60_000]), PhotometricInterpretation=look
    )
    file = pydicom.dcmread(path)
    file.add_new("PixelPaddingValue", "US", 60_000)
    file.save_as(path)
    shown, ramp = read_pixels(path), RAMP / 4095
    assert shown[:32] == pytest.approx(ramp if look == "MONOCHROME2" else 1 - ramp, abs=1e-3)
    assert not shown[32:].any()


@pytest.mark.parametrize("form", ["US", "words", "bytes"])
def test_an_eight_bit_voi_lut_keeps_a_ramp_a_ramp(tmp_path, form):
    levels, lut = np.arange(4096) // 16, pydicom.Dataset()
    lut.add_new("LUTDescriptor", "US", [4096, 0, 8])
    packed = levels.astype("<u2" if form == "words" else "u1").tobytes()
    lut.add_new("LUTData", *(("US", levels.tolist()) if form == "US" else ("OW", packed)))
    shown = read_pixels(dicom(tmp_path / "a", VOILUTSequence=[lut]))
    assert shown == pytest.approx(RAMP / 4095, abs=0.01)


@pytest.mark.parametrize("look", ["MONOCHROME1", "MONOCHROME2"])
def test_an_inverse_shape_inverts_once(pacs, tmp_path, look):
    result = pacs({"PhotometricInterpretation": look, "PresentationLUTShape": "INVERSE"})
    assert read_pixels(tmp_path / "0.dcm") == pytest.approx(1 - RAMP / 4095, abs=1e-3)
    assert ("disagree" in result.notes) == (look == "MONOCHROME2")
