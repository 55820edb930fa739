"""What helps to finish a class: siblings' evidence, the estimate, synonyms, and codes."""

import numpy as np
import pytest

from core.multiexpan import stopping
from core.multiexpan.synonymy import Kinship, kinship
from medrounds import UserError
from tests.support import cli


def test_a_siblings_member_sinks_at_once_and_only_in_a_class(entities):
    def scores():
        return entities.expand_class("Anticoagulants", 60).set_index("name")["score"]

    before, seeded = scores(), entities.expand(["warfarin"])
    entities.judge("Diuretics", claimed := before.index[2], "member")
    after = scores()
    assert after.index.get_loc(claimed) > 2 and after.is_monotonic_decreasing
    assert (before - after).dropna().idxmax() == claimed
    assert entities.expand(["warfarin"]).equals(seeded)


def test_the_estimate_falls_as_a_class_is_finished(entities):
    truth = set(entities.table("reference").query("`class` == 'Anticoagulants'")["entity"])
    assert entities.members_left("Anticoagulants") is None
    estimates = []
    for _ in range(40):
        [entity] = entities.expand_class("Anticoagulants", top=1)["id"]
        entities.judge("Anticoagulants", entity, "member" if entity in truth else "not_member")
        estimates.append(entities.members_left("Anticoagulants"))
    first, *_, last = filter(None, estimates)
    assert last.curve[-1] == len(truth) and len(last.curve) == 43
    assert last.low == 0 and last.high < first.high


def test_no_more_are_left_than_there_are_candidates():
    outcomes = [True] * 30 + [False] * 3
    assert stopping.members_left(outcomes, np.ones(500), 2)[:3] == (2, 2, 2)
    assert stopping.members_left(outcomes, np.zeros(0), 0)[:3] == (0, 0, 0)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Diabetes Mellitus, Type II", "type 2 diabetes mellitus", Kinship.SAME_WORDS),
        ("haemolytic anaemias", "hemolytic anemia", Kinship.SAME_WORDS),
        ("atrial fibrillation", "AF", Kinship.ABBREVIATION),
        ("kidney failure", "renal failure", Kinship.OTHER_WORDS),
        ("G6PD deficiency", "G6PD-deficient", Kinship.OTHER_ENDING),
        ("Diabetes, Type 1", "Diabetes, Type 2", Kinship.TOLD_APART),
        ("hyperkalemia", "hypokalemia", Kinship.TOLD_APART),
        ("甲型肝炎", "乙型肝炎", Kinship.TOLD_APART),
    ],
)
def test_wording_tells_synonyms_from_neighbours(one, other, expected):
    assert kinship(one, other) == kinship(other, one) == expected


def test_members_get_five_codes_and_the_chosen_one_is_exported(entities, tmp_path):
    names = ["Coumadin", "Heparin sodium", "Apixaban", "Ibuprofen", "Asthma", "Gout", "warfarin"]
    rows = [f"{at % 6:03},{name}" for at, name in enumerate(names)]
    (path := tmp_path / "atc.csv").write_text("\n".join(["ATC code,Description", *rows]))
    with pytest.raises(UserError, match="no code table"):
        entities.codes.propose("Anticoagulants")
    entities.codes.add(path)
    found = entities.codes.propose("Anticoagulants").groupby("entity", sort=False)["code"]
    assert found.first().to_dict() == {"warfarin": "000", "heparin": "001", "apixaban": "002"}
    assert set(found.nunique()) == {5}
    entities.codes.link("Coumadin", "000")
    entities.codes.link("heparin", None)
    with pytest.raises(UserError, match="has no code “9”"):
        entities.codes.link("apixaban", "9")
    assert entities.labelled_items()["code:atc"][:3].tolist() == ["000", "-", ""]
    file = tmp_path / "list.csv"
    cli(entities.workspace.folder, "terms", entities.name, "Anticoagulants", "--file", file)
    assert file.read_text("utf-8-sig").splitlines()[0] == "name,aliases,class,code:atc"
    copy = entities.workspace.import_dataset("entities", file, name="copy")
    assert copy.terms("Anticoagulants") == entities.terms("Anticoagulants")
