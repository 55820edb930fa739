import json

import numpy as np
import pyarrow as pa
import pytest

from core.multiexpan.columns import Rows
from core.multiexpan.predictor import EntityModel
from core.multiexpan.space import Space, SpaceMetadata
from core.multiexpan.vectors import unit
from core.search import VectorIndex
from medrounds import UserError
from tests.support import cli, real_data

ANTICOAGULANTS = {"apixaban", "rivaroxaban", "dabigatran", "edoxaban", "enoxaparin", "dalteparin"}


def names(table):
    return table["name"].tolist()


def test_seeds_find_their_class_and_are_never_results(entities):
    found = entities.expand(["Coumadin", " ＨＥＰＡＲＩＮ "], rejected=["aspirin"], top=500)
    assert list(found.columns) == ["id", "name", "score"]
    assert len(found) == entities.item_count() - 3
    assert not {"warfarin", "heparin", "aspirin"} & set(names(found))
    assert set(names(found)[:20]) >= ANTICOAGULANTS
    assert found["score"].is_monotonic_decreasing


def test_a_rejection_pushes_its_kind_down(entities):
    def rank(**options):
        return names(entities.expand(["morphine", "ibuprofen"], top=500, **options)).index(
            "hydrocodone"
        )

    assert rank(rejected=["oxycodone", "fentanyl", "codeine"]) > rank() + 5


def test_an_unknown_name_gets_suggestions(entities):
    with pytest.raises(UserError, match="Did you mean: warfarin"):
        entities.expand(["warfrin"])
    with pytest.raises(UserError, match="at least one seed"):
        entities.expand([])


def test_judging_creates_the_class_and_undo_takes_it_back(entities):
    entities.judge("thinners", "warfarin", "member")
    entities.judge("thinners", "aspirin", "hard_negative")
    assert not {"warfarin", "aspirin"} & set(names(entities.expand_class("thinners", top=500)))
    assert entities.labels("class:thinners")["value"].tolist() == ["member", "hard_negative"]
    entities.undo()
    assert "aspirin" in names(entities.expand_class("thinners", top=500))
    with pytest.raises(UserError, match="not a judgement"):
        entities.judge("other", "warfarin", "maybe")
    assert entities.classes.find("other") is None


@pytest.mark.parametrize("method", ["blend", "paper"])
def test_classes_compete_only_when_asked(entities, method):
    def listed(exclusive):
        return names(
            entities.expand_class("Anticoagulants", top=500, method=method, exclusive=exclusive)
        )

    assert "clopidogrel" in listed(False)
    assert "clopidogrel" not in listed(True)


def test_the_command_line_gives_the_same_and_names_the_cause_of_a_failure(entities):
    folder = entities.workspace.folder
    done = cli(
        folder, "expand", entities.name, "warfarin", "--reject", "aspirin", "--top", 5, "--json"
    )
    assert [row["name"] for row in json.loads(done.stdout)] == names(
        entities.expand(["warfarin"], ["aspirin"], 5)
    )
    failed = cli(folder, "expand", "nothing", "warfarin")
    assert failed.returncode == 1
    assert failed.stderr.startswith("Error: There is no data set “nothing”")


def test_the_trained_sample_beats_its_baseline(entities):
    assert entities.models.live().measures[0].verdict("TF-IDF") == "better"


def test_a_chinese_corpus_expands_and_trains(workspace, write_corpus):
    kinds = {
        "每天口服@两次可以控制感染。": "阿莫西林 青霉素 头孢拉定 红霉素 阿奇霉素 左氧氟沙星",
        "患者三天前出现@，夜间加重。": "咳嗽 发热 头痛 腹泻 恶心 乏力",
    }
    terms = [(pattern, name) for pattern, own in kinds.items() for name in own.split()]
    corpus = write_corpus(
        entities=[{"id": name, "name": name} for _, name in terms],
        sentences=[
            {
                "text": p.replace("@", n),
                "mentions": [{"entity": n, "start": p.index("@"), "end": p.index("@") + len(n)}],
            }
            for p, n in terms
        ],
    )
    dataset = workspace.import_dataset("entities", corpus, name="中文")
    dataset.train(quick=True)
    assert set(names(dataset.expand(["咳嗽", "发热"], top=4))) == {"头痛", "腹泻", "恶心", "乏力"}


def test_pictures_rank_by_themselves_and_the_paper_profile_trains(workspace, write_corpus):
    source = real_data("entities/wildlife")
    animals = [json.loads(line) for line in (source / "entities.jsonl").read_text().splitlines()]
    chosen = [
        a for kind in ("owls", "snakes") for a in [a for a in animals if kind in a["classes"]][:5]
    ]
    corpus = write_corpus(
        entities=[
            {"id": at, "name": f"x{at}", "images": [f"{at}.jpg"][: at < 9]} for at in range(10)
        ],
        sentences=[
            {"text": "It was seen.", "mentions": [{"entity": at, "start": 0, "end": 2}]}
            for at in range(1, 10)
        ],
    )
    for at, animal in enumerate(chosen):
        (corpus / f"{at}.jpg").write_bytes((source / animal["images"][0]["path"]).read_bytes())
    dataset = workspace.import_dataset("entities", corpus, name="animals")
    dataset.train(profile="paper", epochs=1, round_epochs=1, samples_per_entity=1, batch_size=8)
    found = dataset.expand(["0", "1"], method="images")["id"].tolist()
    assert set(found[:3]) == {"2", "3", "4"}
    assert "9" not in found
    losses = dataset.runs.all()[0].job.curve()[-1].values
    assert losses.keys() == {"masked entity", "distillation", "contrastive", "clustering"}


def test_a_bare_term_list_trains_and_its_model_loads_with_no_workspace(workspace, tmp_path):
    (tmp_path / "terms.txt").write_text("gout\nasthma\nheparin\nwarfarin\ndalteparin\n")
    dataset = workspace.import_dataset("entities", tmp_path / "terms.txt", name="terms")
    folder = dataset.train().folder
    assert names(dataset.expand(["heparin"], top=1)) == ["dalteparin"]
    assert EntityModel(folder).expand(["heparin"])[0][0] == "dalteparin"


def grouped_space(groups=40, size=10):
    """Row r is in group r // size, and the first half of the groups share a direction."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(groups, 64)).repeat(size, 0)
    vectors += random.normal(size=vectors.shape) / 2
    vectors[: len(vectors) // 2, 0] += 6
    rows = Rows(
        Rows.table(pa.chunked_array([[str(row) for row in range(len(vectors))]], pa.large_string()))
    )
    return Space(
        rows,
        VectorIndex.build(unit(vectors)),
        {},
        {},
        SpaceMetadata(source="", backbone="", lookalikes=[], ambiguous=[]),
    )


def members(rows):
    return dict.fromkeys(map(str, rows), "member")


def test_seeds_within_a_broad_learned_class_keep_their_narrow_meaning():
    space = grouped_space().with_metadata(learned=[members(range(200))])
    found, _ = space.rank(space.by_row(members(range(3))), 7)
    assert set(found) == set(range(3, 10))


def test_of_two_learned_classes_the_narrower_leads_the_seeds():
    narrow = [*range(10), *range(50, 60)]
    space = grouped_space().with_metadata(learned=[members(range(200)), members(narrow)])
    found, _ = space.rank(space.by_row(members(range(3))), 17)
    assert set(found) == set(narrow[3:])


def test_a_learned_class_adds_nothing_to_its_own_judgements():
    plain, judged = grouped_space(), members(range(10)) | {"10": "not_member"}
    learned = plain.with_metadata(learned=[members(range(10))])
    assert np.array_equal(learned.query(plain.by_row(judged)), plain.query(plain.by_row(judged)))
