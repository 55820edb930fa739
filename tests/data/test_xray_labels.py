"""Findings and boxes, as tables and labelling tools write them."""

import json

import pytest

from core.formats.reading import BadRows, NeedsChoice
from tests.data.files import png, write_files
from tests.data.readers import dicom, json_lines, label_studio, read

YES, NO = "present", "absent"


@pytest.fixture
def films(tmp_path):
    """Reads these files beside a.png, b.png and c.png, each 64 pixels square."""

    def films(table=None, files=(), **choices):
        images = {f"images/{name}.png": png(at) for at, name in enumerate("abc")}
        tables = {"manifest.csv": table} if table else {}
        return read("patients", write_files(tmp_path, images | tables | dict(files)), **choices)

    return films


def listing(*cells, header="findings"):
    rows = (f'{name}.png,{name},"{cell}"' for name, cell in zip("abc", cells, strict=False))
    return "\n".join([f"image,patient,{header}", *rows])


@pytest.mark.parametrize(
    "cell",
    [
        *("Effusion|Edema", "effusion, oedema", "['Effusion', ' Edema']", "['Effusion' 'Edema']"),
        *("Pleural_Effusion；Edema", "{Effusion,Edema}", "{'choices': ['Effusion', 'Edema']}"),
    ],
)
@pytest.mark.parametrize("normal", ["No Finding", "未见异常"])
def test_a_list_of_findings_however_it_is_written(films, cell, normal):
    assert films(listing(cell, normal, "N/A")).said() == {
        "a.png": {"edema": YES, "effusion": YES},
        "b.png": {"edema": NO, "effusion": NO},
    }


@pytest.mark.parametrize(
    "reports",
    [
        ("No effusion, edema, or pneumothorax", "Normal."),
        ("双肺纹理清晰，未见胸腔积液。", "右侧少量胸腔积液"),
    ],
)
def test_a_column_of_sentences_is_the_report_and_gives_no_labels(films, reports):
    result = films(listing(*reports))
    assert tuple(result.column("report").values()) == reports
    assert not result.said()


def test_a_sentence_among_names_labels_only_what_it_says(films):
    result = films(listing("Edema", "No effusion; possible pneumonia", "Mass"))
    assert result.said()["b.png"] == {"effusion": NO, "pneumonia": "uncertain"}


def test_the_labels_are_found_beside_a_column_of_sentences(films):
    result = films('image,patient,findings,labels\na.png,1,"The heart is large.",Cardiomegaly')
    assert result.said() == {"a.png": {"cardiomegaly": YES}}


def test_a_narrower_finding_does_not_deny_the_wider_one(films):
    said = films(listing("left effusion", "effusion", "normal")).said()
    assert (said["a.png"], said["b.png"]) == ({"left effusion": YES}, {"effusion": YES})


@pytest.mark.parametrize("cells", [("1", "0"), ("True", "False"), ("阳性", "阴性"), ("1.0", "0.0")])
def test_a_column_of_yes_and_no_needs_its_finding(films, cells):
    with pytest.raises(NeedsChoice, match="--assume finding=NAME"):
        films(listing(*cells, header="label"))
    said = films(listing(*cells, header="label"), assume={"finding": "Pneumonia"}).said()
    assert said == {"a.png": {"pneumonia": YES}, "b.png": {"pneumonia": NO}}


@pytest.mark.parametrize("cells", [("0", "1", "2"), ("[0, 1]", "[1, 0]"), ("J18.9", "J90")])
def test_codes_are_no_findings_and_the_advice_works(films, cells):
    with pytest.raises(NeedsChoice, match="--column findings="):
        films(listing(*cells))
    assert not films(listing(*cells), columns={"findings": ""}).said()


def test_a_column_for_each_finding_and_flags_that_may_be_none(films):
    table = "image,patient,Edema,气胸,Kyphosis\na.png,1,-1,1,1\nb.png,2,,0,0"
    result = films(table)
    assert result.said() == {"a.png": {"edema": "uncertain", "气胸": YES}, "b.png": {"气胸": NO}}
    assert "Kyphosis. Otherwise: --assume flags=findings" in result.notes
    assert films(table, assume={"flags": "findings"}).said()["a.png"]["kyphosis"] == YES


def test_a_row_for_each_finding(films):
    header = "image,patient,finding"
    assert films(f"{header}\na.png,1,Mass\na.png,1,Edema").said() == {
        "a.png": {"edema": YES, "mass": YES}
    }
    with_values = films(f"{header},present\na.png,1,Mass,0\na.png,1,Edema,1\nb.png,2,Mass,1")
    assert with_values.said() == {"a.png": {"edema": YES, "mass": NO}, "b.png": {"mass": YES}}
    for rows in ("a.png,1,Mass\na.png,1,Normal", "a.png,1,Mass\na.png,2,Edema"):
        with pytest.raises(BadRows, match="line 3"):
            films(f"{header}\n{rows}")


@pytest.mark.parametrize(
    ("header", "cells", "assume"),
    [
        ("x,y,w,h", "16,8,32,16", None),
        ("xmin,ymin,xmax,ymax", "16,8,48,24", None),
        ("x0,y0,x1,y1", "16,8,48,24", None),
        ("x1,y1,x2,y2", "0.25,0.125,0.75,0.375", None),
        ("width,height,xmin,ymin,xmax,ymax", "128,256,32,32,96,96", None),
        ("x_center,y_center,width,height", "0.5,0.25,0.5,0.25", None),
        ("x,y,width,height", "0.25,0.125,0.5,0.25", "corner"),
        ("bbox", '"[16, 8, 48, 24]"', "corners"),
    ],
)
@pytest.mark.parametrize("apart", [False, True])
def test_a_box_in_any_form_is_the_same_box(films, header, cells, assume, apart):
    table, files = f"image,patient,label,{header}\na.png,1,Mass,{cells}", {}
    if apart:
        table, files = "image,patient\na.png,1", {"boxes.csv": table}
    if assume:
        with pytest.raises(NeedsChoice, match=f"--assume boxes={assume} "):
            films(table, files)
    result = films(table, files, assume=assume and {"boxes": assume})
    assert result.said("box") == {"a.png": {"mass": [[16, 8, 32, 16]]}}


def test_rsna_takes_its_patients_from_the_headers(tmp_path):
    rows = "patientId,x,y,width,height,Target\nu,,,,,0\nv,1,2,9,9,1\nv,20,2,9,9,1"
    write_files(tmp_path, {"stage_2_train_labels.csv": rows})
    for name in "uvw":
        dicom(tmp_path / "images" / f"{name}.dcm", PatientID=name.upper())
    result = read("patients", tmp_path)
    assert result.column("patient") == {"u": "U", "v": "V"}
    assert result.said() == {"u": {"pneumonia": NO}, "v": {"pneumonia": YES}}
    assert len(result.said("box")["v"]["pneumonia"]) == 2
    assert result.left_out() == {"images/w.dcm": "no row that was read names it"}


def test_vindr_keeps_each_radiologists_findings_and_boxes_apart(films):
    rows = [
        "image_id,class_name,class_id,rad_id,x_min,y_min,x_max,y_max",
        *("a,Cardiomegaly,3,R1,8,8,40,30", "a,Nodule/Mass,8,R1,2,2,6,6", "a,No finding,14,R2,,,,"),
    ]
    files = {"annotations/annotations_train.csv": "\n".join(rows)}
    assert films(files=files).votes == {
        ("a", "finding:cardiomegaly", "R1"): YES,
        ("a", "finding:cardiomegaly", "R2"): NO,
        ("a", "finding:nodule mass", "R1"): YES,
        ("a", "finding:nodule mass", "R2"): NO,
        ("a", "box:cardiomegaly", "R1"): [[8, 8, 32, 22]],
        ("a", "box:nodule mass", "R1"): [[2, 2, 4, 4]],
    }
    merged = films(files=files, assume={"annotators": "merged"})
    assert not merged.votes and not merged.said()


def test_padchest(films):
    rows = [
        "ImageID,StudyDate_DICOM,PatientID,ViewPosition_DICOM,Projection,Labels",
        *(
            "a.png,20150101,7,,AP_horizontal,\"['unchanged', 'nodule']\"",
            "b.png,20140101,7,,L,['normal']",
        ),
        "c.png,20140101,7,,COSTAL,['normal']",
    ]
    result = films("\n".join(rows))
    assert result.column("date", "view") == {
        "a.png": ("2015-01-01", "frontal"),
        "b.png": ("2014-01-01", "lateral"),
    }
    assert result.said() == {"a.png": {"nodule": YES}, "b.png": {"nodule": NO}}
    assert [*result.left_out("rows")] == ["4"]


def test_label_studio_json_with_choices_and_rectangles(films):
    mass = {"x": 25, "y": 50, "width": 50, "height": 25, "rotation": 0, "rectanglelabels": ["Mass"]}
    export = label_studio(
        (
            {"image": "/data/upload/1/0a1b2c3d-a.png"},
            {"ann": [mass, {"choices": ["Edema"]}], "bo": [{"choices": ["Normal"]}], "cy": None},
        ),
        ({"image": "/data/local-files/?d=study/images/b.png"}, {}),
    )
    result = films(files={"project-1.json": export})
    assert result.column("file") == {"1": "a.png", "2": "b.png"}
    assert result.votes == {
        **{("1", f"finding:{name}", "ann"): YES for name in ("edema", "mass")},
        **{("1", f"finding:{name}", "bo"): NO for name in ("edema", "mass")},
        ("1", "box:mass", "ann"): [[16, 32, 32, 16]],
    }
    assert "predictions" in result.left_out("columns")


def test_prodigy_verdicts_choices_and_regions(films):
    asked = [
        {"image": f"{n}.png", "label": "EDEMA", "answer": a}
        for n, a in zip("abc", ["accept", "reject", "ignore"], strict=True)
    ]
    result = films(files={"out.jsonl": json_lines(*asked)})
    assert result.said() == {"a.png": {"edema": YES}, "b.png": {"edema": NO}}
    assert [*result.left_out("rows")] == ["3"]
    region = {"label": "MASS", "points": [[4, 6], [4, 16], [24, 16], [24, 6]]}
    drawn = {"image": "a.png", "accept": ["EDEMA"], "spans": [region], "answer": "accept"}
    result = films(files={"out.jsonl": json_lines(drawn)})
    assert result.said() == {"a.png": {"edema": YES, "mass": YES}}
    assert result.said("box") == {"a.png": {"mass": [[4, 6, 20, 10]]}}


def test_coco_alone_and_beside_a_manifest(films):
    document = {
        "images": [{"id": 5, "file_name": "a.png", "width": 128, "height": 128}],
        "categories": [{"id": 0, "name": "Nodule"}],
        "annotations": [{"image_id": 5, "category_id": 0, "bbox": [8, 8, 20, 40]}],
    }
    files, boxes = (
        {"annotations/boxes.json": json.dumps(document, indent=1)},
        {"nodule": [[4, 4, 10, 20]]},
    )
    alone, beside = films(files=files), films("image,patient\nimages/a.png,Ann", files)
    assert (alone.said("box"), alone.column("patient")) == ({"a.png": boxes}, {"a.png": "a"})
    assert beside.said("box") == {"images/a.png": boxes}


def test_a_path_from_elsewhere_is_never_opened(films, tmp_path_factory):
    outside = write_files(tmp_path_factory.mktemp("outside"), {"d.png": png(9)}) / "d.png"
    with pytest.raises(BadRows, match="leads outside"):
        films(f"image,patient\nC:\\study\\a.png,1\n{outside},2")
