from io import BytesIO

import numpy as np
import pandas as pd
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from core.common.errors import UserError
from core.formats.reading import Reading
from core.formats.xray.pixels import read_pixels
from core.formats.xray.reader import read_patients
from core.medst.visits import progressions
from medrounds.tasks.patients import previews
from tests.support import cancel_waiting_runs, real_data


def said(dataset, item):
    labels = dataset.labels().query("item == @item")
    return dict(zip(labels["question"], labels["value"], strict=True))


def changes(dataset, patient):
    found = progressions(dataset.timeline(patient))
    return {(p.prior.main.id, p.current.main.id, p.finding): p.change for p in found}


def write_dicom(path, pixels, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    file.set_pixel_data(pixels.astype(np.uint16), tags.pop("look", "MONOCHROME2"), 12)
    file.update(
        {"PatientName": "Abara^Ann", "PatientBirthDate": "19570203", "Modality": "CR"} | tags
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


RAMP = np.tile(np.arange(0, 4000, 100), (20, 1))


def test_a_manifest_gives_visits_in_time_order(ward):
    visits = ward.visits("Ann")
    assert visits["day"].tolist() == [0, 13]
    assert visits["frontal"].tolist() == ["a.png", "b.png"]
    assert visits["lateral"].fillna("").tolist() == ["a-side.png", ""]
    assert changes(ward, "Ann") == {("a.png", "b.png", "effusion"): "improving"}
    assert ward.visits("Bo")["step"].isna().all()
    assert said(ward, "c.png") == {"finding:effusion": "absent", "finding:nodule": "present"}


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=4))
def test_any_order_of_rows_gives_the_order_of_days(tmp_path_factory, days):
    from core.medst.visits import Radiograph, in_order

    folder = tmp_path_factory.mktemp("days")
    Image.new("L", (20, 20)).save(folder / "x.png")
    rows = [f"{at},x.png,p,{day}" for at, day in enumerate(days)]
    (folder / "list.csv").write_text("\n".join(["id,image,patient,day", *rows]))
    items = Reading().run(read_patients, folder).items
    visits = in_order([Radiograph(record, {}, None) for record in items.to_dict("records")])
    assert [visit.day for visit in visits] == sorted(days)
    assert len({visit.step for visit in visits}) == len(set(days))


def test_a_table_of_visits_with_boxes_and_progression(write_set, load):
    texts = {
        "visits.csv": "patient,day,frontal,lateral\np,0,a.png,b.png\np,4,,c.png\n",
        "boxes.csv": "image,phrase,x,y,w,h\na.png,Odd shadow,30,5,20,10\n",
        "progression.csv": "image,prior,finding,change\nc.png,a.png,Oedema,worse\n",
    }
    dataset = load(write_set(texts, "a.png", "b.png", "c.png"))
    assert dataset.visits("p")["lateral"].tolist() == ["b.png", "c.png"]
    assert dataset.boxes().to_numpy().tolist() == [["a.png", "odd shadow", 30, 5, 10, 10]]
    assert changes(dataset, "p") == {("a.png", "c.png", "edema"): "worsening"}


def test_damaged_and_missing_images_are_listed_and_the_rest_import(write_set, load):
    manifest = "image,patient\ngood.png,p\ngone.png,p\ntext.png,p\ncut.jpg,p\n"
    folder = write_set({"manifest.csv": manifest, "text.png": "no image"}, "good.png", "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:-300])
    dataset = load(folder)
    assert dataset.items()["id"].tolist() == ["good.png"]
    notes = " ".join(dataset.import_notes)
    assert "line 3: the image gone.png: was not found" in notes
    assert "text.png: is not a PNG" in notes
    assert "cut.jpg: is damaged" in notes


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("../other/b.png,q,,,", "line 3: .* leads outside"),
        ("b.png,q,oblique,,", "line 3: the view “oblique”"),
        ("b.png,q,,soon,", "line 3: the day “soon”"),
        ("b.png,,,,", "line 3: the patient is empty"),
        ("b.png,p,,,test", "“p” has images in different splits"),
    ],
)
def test_a_bad_row_is_named_and_nothing_imports(write_set, load, workspace, row, cause):
    write_set({}, "b.png", folder="other")
    manifest = f"image,patient,view,day,split\na.png,p,,,train\n{row}\n"
    with pytest.raises(UserError, match=cause):
        load(write_set({"manifest.csv": manifest}, "a.png", "b.png"))
    assert not workspace.datasets()


def test_lists_of_patients_or_images_fix_the_splits(write_set, load):
    texts = {"manifest.csv": "image,patient\na.png,1\nb.png,1\nc.png,2\nd.png,3\n"}
    lists = write_set({"test.txt": "b.png\n", "dev.txt": "2\n"}, folder="lists")
    folder = write_set(texts, "a.png", "b.png", "c.png", "d.png")
    dataset = load(folder, test=lists / "test.txt", dev=lists / "dev.txt")
    assert dataset.items()["split"].tolist() == ["test", "test", "dev", "train"]


def test_sixteen_bits_are_not_clipped(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16)).save(tmp_path / "deep.png")
    assert read_pixels(tmp_path / "deep.png") == pytest.approx(RAMP / 3900)


def test_a_large_image_has_a_copy_for_screens_that_goes_with_the_patient(tmp_path, load, workspace):
    for at, patient in enumerate(("ann", "bo")):
        ramp = RAMP.repeat(55, 0).repeat(30, 1)[:, at:]
        write_dicom(tmp_path / "in" / patient, ramp, PatientID=patient)
    dataset = load(tmp_path / "in")
    stored = dataset.timeline("ann")[0].main.path
    content, kind = previews.full(stored)
    assert (content, kind) == (stored.with_suffix(".jpg").read_bytes(), "image/jpeg")
    shown = np.asarray(Image.open(BytesIO(content))) / 255
    assert shown == pytest.approx(read_pixels(stored), abs=0.02)
    cancel_waiting_runs(workspace)
    dataset.erase("ann")
    left = {path.name for path in workspace.files.root.glob("??/*.??g")}
    assert left == {dataset.timeline("bo")[0].main.path.stem + end for end in (".png", ".jpg")}


def test_a_picture_is_stored_upright_and_without_its_metadata(tmp_path, load):
    note, exif = PngImagePlugin.PngInfo(), Image.Exif()
    note.add_text("dcm:PatientName", "Abara")
    exif[0x0112] = 6  # Turned by a quarter.
    (tmp_path / "p").mkdir()
    Image.new("L", (40, 30)).save(tmp_path / "p" / "a.png", pnginfo=note)
    Image.new("L", (40, 30)).save(tmp_path / "p" / "b.jpg", exif=exif)
    dataset = load(tmp_path / "p")
    assert dataset.items()[["width", "height"]].to_numpy().tolist() == [[40, 30], [30, 40]]
    assert b"Abara" not in dataset.timeline("a")[0].main.path.read_bytes()


def test_dicom_luts_and_monochrome1(tmp_path):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": 2000, "WindowWidth": 2000}
    expected = ((2 * RAMP - 1000 - 1000) / 2000).clip(0, 1)
    assert read_pixels(write_dicom(tmp_path / "a", RAMP, **tags)) == pytest.approx(
        expected, abs=2e-3
    )
    negative = write_dicom(tmp_path / "b", RAMP, look="MONOCHROME1", **tags)
    assert read_pixels(negative) == pytest.approx(1 - expected, abs=2e-3)
    falling = write_dicom(
        tmp_path / "d", RAMP, **tags | {"RescaleSlope": -2, "RescaleIntercept": 5000}
    )
    assert read_pixels(falling) == pytest.approx(1 - expected, abs=2e-3)
    empty = {"RescaleSlope": None, "RescaleIntercept": None, "VOILUTFunction": ""}
    unscaled = write_dicom(tmp_path / "e", RAMP, **tags | empty)
    assert read_pixels(unscaled) == pytest.approx(((RAMP - 1000) / 2000).clip(0, 1), abs=2e-3)
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "US", [level**2 // 256 for level in range(4096)])
    curved = write_dicom(tmp_path / "c", RAMP, VOILUTSequence=[table])
    assert read_pixels(curved) == pytest.approx((RAMP / 3900) ** 2, abs=2e-3)


def test_a_dicom_folder_is_grouped_by_tags_and_leaves_no_name(tmp_path, load, workspace):
    places = {"1": ("20200311", "PA"), "2": ("20200301", "LL"), "sub/3": ("20200301", "PA")}
    for at, (name, (day, view)) in enumerate(places.items()):
        tags = {"StudyDate": day, "ViewPosition": view, "StudyInstanceUID": f"1.2.{day}"}
        write_dicom(tmp_path / "in" / name, RAMP + at * (RAMP > 0), PatientID="007", **tags)
    write_dicom(tmp_path / "in" / "scan.dcm", RAMP, Modality="CT")
    (tmp_path / "in" / "broken.dcm").write_bytes(b"nothing")
    dataset = load(tmp_path / "in")
    rows = dataset.visits("007")[["day", "frontal", "lateral"]].fillna("").to_numpy().tolist()
    assert rows == [[0, "3", "2"], [10, "1", ""]]
    assert all(name in str(dataset.import_notes) for name in ("scan.dcm", "broken.dcm"))
    for path in filter(lambda path: path.is_file(), workspace.folder.rglob("*")):
        assert b"Abara" not in path.read_bytes()
        assert b"19570203" not in path.read_bytes()


@pytest.mark.filterwarnings("ignore:Invalid value for VR TM")
def test_a_dicom_time_that_cannot_be_read_does_not_cost_the_date(tmp_path, load):
    for at, day in enumerate(["20200311", "20200301"]):
        tags = {"StudyDate": day, "StudyTime": "noon", "StudyInstanceUID": f"1.2.{day}"}
        write_dicom(tmp_path / "in" / str(at), RAMP + at * (RAMP > 0), PatientID="007", **tags)
    assert load(tmp_path / "in").visits("007")["day"].tolist() == [0, 10]


@pytest.mark.parametrize(
    ("one", "other", "sign"),
    [
        ("RG1_J2KI", "RG1_JLSN", 1),
        ("RG2_JPLL", "RG2_JPLY_fixed", 1),
        ("Fake_MONOHR1", "1.2.276*", -1),
    ],
)
def test_real_dicom_compressions_agree(one, other, sign):
    first, second = (read_pixels(next(real_data("dicom").glob(f"{n}.dcm"))) for n in (one, other))
    assert sign * np.corrcoef(first[::8].ravel(), second[::8].ravel())[0, 1] > 0.99


def test_lossless_jpeg_2000_shows_bone_brighter_than_air():
    leg = read_pixels(real_data("dicom") / "RG3_J2KR.dcm")
    assert leg[600, 800:1000].max() > leg[600, 450:550].mean() + 0.3


def test_nih_is_ordered_by_follow_up_and_its_boxes_are_scaled(write_set, load):
    texts = {
        "Data_Entry_2017.csv": "Image Index,Finding Labels,Follow-up #,Patient ID,"
        "OriginalImage[Width,Height]\n7_000.png,Infiltration|Mass,3,7,9,9\n7_001.png,Mass,1,7,9,9\n",
        "BBox_List_2017.csv": "Image Index,Finding Label,Bbox [x,y,w,h],,,\n"
        "7_000.png,Infiltrate,256,512,512,256\n",
    }
    dataset = load(write_set(texts, "images_001/images/7_000.png", "images_001/images/7_001.png"))
    visits = dataset.visits("7")
    assert visits["frontal"].tolist() == ["7_001.png", "7_000.png"]
    assert visits[["day", "report"]].isna().all(axis=None)
    assert said(dataset, "7_000.png")["box:infiltration"] == [[10, 15, 20, 7.5]]
    assert sorted(changes(dataset, "7").values()) == ["stable", "worsening"]


def test_open_i_joins_ids_that_a_program_has_respelt_and_counts_those_it_cannot(write_set, load):
    texts = {
        "indiana_projections.csv": "uid,filename,projection\n1,a.png,Ｆrontal\n2,b.png,Frontal\n",
        "indiana_reports.csv": "uid,findings,impression\n1.0,,Clear.\n",
    }
    dataset = load(write_set(texts, "a.png", "b.png"))
    assert dataset.items("view", "report").to_numpy().tolist() == [
        ["frontal", "Clear."],
        ["frontal", ""],
    ]
    assert "Studies that have no row in indiana_reports.csv: 1." in dataset.import_notes


def test_an_empty_table_is_not_taken_for_a_folder_of_loose_images(write_set, load):
    with pytest.raises(UserError, match=r"visits\.csv"):
        load(write_set({"visits.csv": ""}, "a.png"))


def test_real_cohen(load):
    dataset = load(real_data("xray/cohen_nc_sa"))
    assert (len(dataset.items()), len(dataset.patients())) == (262, 141)
    assert dataset.visits("92")["day"].tolist() == [0, 28]
    assert dataset.visits("92")["lateral"].notna().all()
    assert dataset.visits("117")["day"].tolist() == [0, 3, 4, 6]
    assert len(dataset.visits("350b"))
    assert set(dataset.labels(prefix="progression:")["value"]) == {
        "improving",
        "stable",
        "worsening",
    }


def test_real_hannover_runs_forwards_and_keeps_ids_as_text(load):
    dataset = load(real_data("xray/hannover"))
    assert dataset.visits("042f06a9")["frontal"].tolist()[:2] == ["b343e657.jpg", "c9280a30.jpg"]
    assert dataset.visits("042f06a9")["day"].tolist()[:2] == [0, 2]
    assert {"09258248", "1880e301"} <= {*dataset.items()["id"], *dataset.items()["patient"]}


def test_real_open_i_counts_two_frontals_as_one_visit(load):
    visits = load(real_data("xray/openi")).visits("1000")
    assert (len(visits), visits["visit"].nunique()) == (2, 1)
    assert visits["lateral"].notna().all()
    assert visits["report"].notna().all()


MIMIC_IMAGES = [
    "files/p10/p10001/s9/a.jpg",
    "files/p10/p10001/s9/b.jpg",
    "files/p10/p10001/s2/c.jpg",
]
MIMIC_REPORTS = {
    "files/p10/p10001/s9.txt": " FINAL REPORT\n INDICATION: ___ cough\n\n FINDINGS: A 2.5 cm\n nodule.\n\n"
    " IMPRESSION: Nodule.\n",
    "files/p10/p10001/s2.txt": " FINAL REPORT\n HISTORY: cough\n\n Lungs are clear.\n",
}
MS_CXR_T = {
    "MS_CXR_T_temporal_image_classification_v1.0.0.csv": "dicom_id,previous_dicom_id,study_id,"
    "previous_study_id,subject_id,edema_progression,pleural_effusion_progression\n"
    "p10/p10001/s2/c,p10/p10001/s9/a,2,9,10001,,improving\n",
    "MS_CXR_T_temporal_sentence_similarity_v1.0.0.csv": ",sentence_1,sentence_2,category,subset_name\n"
    "0,It grew.,It is larger.,paraphrase,RadGraph\n",
}


def test_mimic_with_ms_cxr_t(write_set, load):
    tables = {
        "mimic-cxr-2.0.0-metadata.csv": "dicom_id,subject_id,study_id,ViewPosition,StudyDate,StudyTime\n"
        "c,10001,2,,21800506,101500.5\na,10001,9,PA,21800506,93000.2\nb,10001,9,LL,21800506,93000.2\n",
        "mimic-cxr-2.0.0-split.csv": "dicom_id,study_id,subject_id,split\n"
        "a,9,10001,validate\nb,9,10001,validate\nc,2,10001,validate\n",
        "mimic-cxr-2.0.0-chexpert.csv": "subject_id,study_id,Edema,Pleural Effusion\n10001,9,-1.0,1.0\n",
    }
    dataset = load(write_set(tables | MIMIC_REPORTS | MS_CXR_T, *MIMIC_IMAGES))
    visits = dataset.visits("10001")
    assert visits[["frontal", "step"]].to_numpy().tolist() == [["a.jpg", 0], ["c.jpg", 1]]
    assert visits["report"].tolist() == ["Nodule.\nA 2.5 cm nodule.", "Lungs are clear."]
    assert said(dataset, "a") == {"finding:edema": "uncertain", "finding:effusion": "present"}
    assert changes(dataset, "10001") == {("a", "c", "effusion"): "improving"}
    assert set(dataset.items()["split"]) == {"dev"}
    assert dataset.table("sentence_pairs")["category"].tolist() == ["paraphrase"]


def test_ms_cxr_t_alone(write_set, load):
    dataset = load(write_set(MIMIC_REPORTS | MS_CXR_T, *MIMIC_IMAGES))
    assert dataset.visits("10001")["frontal"].tolist() == ["a.jpg", "c.jpg"]
    assert changes(dataset, "10001") == {("a", "c", "effusion"): "improving"}


def test_chexpert(write_set, load):
    header = "Path,Sex,Age,Frontal/Lateral,AP/PA,Edema,Pleural Effusion\n"
    paths = [
        "train/patient00001/study10/view1_frontal.jpg",
        "train/patient00001/study2/view1_frontal.jpg",
        "train/patient00001/study2/view2_lateral.jpg",
        "valid/patient00009/study1/view1_frontal.jpg",
    ]
    rows = [f"CheXpert-v1.0-small/{p},Male,61,{p[-11:-4].title()},,-1.0,\n" for p in paths]
    dataset = load(
        write_set({"train.csv": header + "".join(rows[:3]), "valid.csv": header + rows[3]}, *paths)
    )
    visits = dataset.visits("patient00001")
    assert visits["visit"].tolist() == ["study2", "study10"]
    assert visits["lateral"].notna().tolist() == [True, False]
    assert said(dataset, paths[0]) == {"finding:edema": "uncertain", "finding:effusion": "absent"}
    assert dataset.items()["split"].iloc[-1] == "dev"


def test_chexpert_plus_is_ordered_by_report(write_set, load):
    paths = [f"train/patient1/study{n}/view1_frontal.jpg" for n in (1, 2)]
    table = pd.DataFrame({"path_to_image": paths, "patient_report_date_order": [2, 1]})
    table = table.assign(
        frontal_lateral="Frontal", section_findings="Clear.", section_impression=""
    )
    dataset = load(write_set({"df_chexpert_plus_240401.csv": table.to_csv(index=False)}, *paths))
    assert dataset.visits("patient1")[["visit", "report"]].iloc[0].tolist() == ["study2", "Clear."]
    assert "may not be the order in time" in dataset.items()["order_from"][0]
