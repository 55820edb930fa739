import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from core.common.errors import UserError
from core.common.progress import silent
from core.medst import backbone, explain, held_out, measures
from core.medst.geometry import holds
from core.medst.predictor import PatientModel
from core.medst.questions import tag
from core.medst.retrieval import VisitIndex
from core.medst.visits import steps
from core.metrics import LIVE, MODEL
from medrounds.stories.offers import offers
from medrounds.tasks.patients import phantoms, sample
from pages.tasks.patients import cards
from tests.tasks.patients.small import SMALL
from training.job import Job, Request
from training.patients import recipe, sampling
from training.patients.data import PatientData


def train_here(dataset, folder, labels=None, profile=None, live=None, **options):
    """In this process, which spares a trainer's start-up."""
    job, workspace = Job(folder), dataset.workspace
    places = {"files": workspace.files.root, "cache": workspace.cache}
    places |= {"live": live, "quick": bool(live)}
    job.submit(Request(task="patients", kind="train", profile=profile, options=options, **places))
    job.snapshot.write(dataset.items(), dataset.labels() if labels is None else labels, {})
    job.model_folder.mkdir()
    recipe.train(job, job.model_folder)
    return job, PatientModel.load(job.model_folder, workspace.cache)


def measure(version, metric, part=None):
    return next(each for each in version.measures if (each.metric, each.part) == (metric, part))


def test_every_evaluation_stands_beside_a_baseline(trained):
    live = trained.models.live()
    assert live.measures[0].metric == measures.POINTING
    assert live.measures[0].verdict("Usual location") == "better"
    assert measure(live, measures.PROGRESSION).verdict("Chance") == "better"
    metrics = " ".join(each.metric for each in live.measures)
    assert all(name in metrics for name in ("Zero-shot", "Linear probe", "sentence similarity"))
    assert all(each.gains for each in live.measures)


def test_a_mass_that_only_the_lateral_shows_is_found_there(trained):
    live = trained.live_model()
    visit = trained.timeline("Phantom 01")[0]
    assert live.scores(visit)["mass"] > 0.5 > live.scores(visit, laterals=False)["mass"]
    assert measure(live.version, measures.AUROC, "mass").scores[MODEL].value > 0.95
    frontal, lateral = live.model.maps(live.predict(visit), "mass")
    assert lateral.max() > 3 * frontal.max()
    [block] = live.model.network.blocks
    assert not block.lateral[1].fc1.weight.equal(block.frontal[1].fc1.weight)


def test_on_a_small_set_the_experts_join_in_last_and_undo_nothing(trained):
    *earlier, last = trained.runs.get(trained.models.live().run_id).job.curve()
    assert len(earlier) == SMALL["epochs"] - 1
    assert last.phase not in {point.phase for point in earlier}
    assert sum(last.values.values()) < 1.2 * sum(earlier[-1].values.values())


def test_the_temporal_losses_alone_align_a_patients_images_and_reports(trained, tmp_path):
    def mismatch(time_weight):
        options = SMALL | {"expert_blocks": 0, "global_weight": 0, "time_weight": time_weight}
        job, model = train_here(trained, tmp_path / str(time_weight), **options)
        found = []
        data = PatientData(job.snapshot)
        for timeline in [*data.timelines("dev"), *data.timelines("test")]:
            own = [visit for visit in steps(timeline) if visit.report]
            images = np.stack([output.vector for output in model.predict_visits(own)])
            reports = np.stack([model.report(visit.report)[0] for visit in own])
            found += list(1 - explain.alignment(images, reports)[0].diagonal())
        return np.mean(found)

    assert mismatch(0.05) < mismatch(0) - 0.03


@pytest.mark.parametrize("margins", [(0, 0, 0, 0), (0, 0, 40, 0), (0, 10, 0, 50)])
def test_a_map_lands_on_the_lesion_in_a_file_that_is_not_square(trained, tmp_path, margins):
    lesion = phantoms.Lesion("consolidation", "left", 0.35, 0)
    image, boxes = phantoms.draw("frontal", 1, {lesion: 3}, np.random.default_rng(99))
    left, top, right, bottom = margins
    pixels = np.pad(np.asarray(image), ((top, bottom), (left, right))).repeat(3, 0).repeat(3, 1)
    Image.fromarray(pixels.astype(np.uint16) * 16).save(path := tmp_path / "new.png")
    attention = trained.attention(path, "Consolidation")
    assert attention.shape == pixels.shape
    y, x = np.unravel_index(attention.argmax(), attention.shape)
    assert holds(boxes["consolidation"], x / 3 - left, y / 3 - top)
    assert trained.findings([path]).iloc[0].idxmax() == "consolidation"


def test_an_unlearned_phrase_warns_and_a_bad_file_is_named(trained, tmp_path):
    with pytest.warns(UserWarning, match="never learned “fracture”"):
        trained.attention(trained.timeline("Phantom 01")[0].main.path, "fracture")
    with pytest.raises(UserError, match=r"gone\.png: does not exist"):
        trained.findings([tmp_path / "gone.png"])


def test_boxes_drawn_for_a_new_phrase_teach_the_next_model(trained):
    frontals = trained.items().query("view == 'frontal'").drop_duplicates("patient")
    for item in frontals["id"]:
        # Not the heart, which is so bright that an untaught map peaks there too.
        trained.draw(item, "trachea", [80, 4, 40, 48])
    version = trained.train(quick=True, progress=silent)
    pointing = measure(version, measures.POINTING, measures.OTHER_PHRASES)
    assert pointing.scores[MODEL].value > 0.8 > pointing.scores[LIVE].value
    assert not trained.live_model().model.unlearned("trachea")
    fixed = [change for change in trained.runs.get(version.run_id).job.changes() if change.fixed]
    assert any(trained.live_answer(c.item, c.question) for c in fixed if "box:" in c.question)
    assert "trachea" not in str(fixed)
    assert all(not trained.trains_on(item) for item, _ in cards.suspects(trained))


def test_a_quick_retrain_of_a_large_set_reads_a_sample_and_forgets_nothing(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "QUICK_VISITS", {"train": 24, "dev": 3, "test": 12})
    corrected = trained.items().query("split == 'train'").iloc[-1]
    trained.draw(corrected["id"], "cardiac shadow", [80, 120, 64, 62])
    before = trained.live_model()
    parent = before.version.folder
    # The sample is so easy that the parent may doubt no label of its own accord.
    doubted = [
        held_out.SuspectLabel(1.0, tag(image), "finding:nodule", "present")
        for image in trained.items().query("split == 'dev'")["id"]
    ]
    (parent / held_out.SUSPECTS).write_text(json.dumps(doubted))
    job, model = train_here(trained, tmp_path / "job", live=parent)
    assert not model.unlearned("cardiac shadow")
    assert model.knowledge.findings == before.model.knowledge.findings
    assert set(model.knowledge.vocabulary) >= set(before.model.knowledge.vocabulary)
    assert len(held_out.predictions(job.model_folder)) < len(held_out.predictions(parent))
    assert VisitIndex.vectors(job.model_folder).equals(VisitIndex.vectors(parent))
    kept = {*held_out.suspect_labels(job.model_folder)} & {*doubted}
    assert kept and kept != {*doubted}, "only the visits that were scored again lose their doubts"
    [first, *_] = recipe.evaluate(job, job.model_folder)
    assert first.units < before.version.measures[0].units


def test_a_sample_leaves_out_no_correction(trained):
    items = trained.items()
    own = items.query("split == 'train'")
    labels = pd.DataFrame({"item": own["id"], "question": "finding:edema", "source": "votes"})
    chosen = sampling.some_patients({"train": 3, "dev": 3, "test": 3})(items, labels)
    assert chosen[own.index].all() and not chosen.all()
    runs = [[visit] for patient in own["group"].unique() for visit in trained.timeline(patient)]
    some = labels[labels["item"].isin([run[0].main.id for run in runs[:20]])]
    sampled = sampling.some_runs(runs, some, 5)
    assert all(run in sampled for run in runs[:20]) and len(sampled) < len(runs)


def test_erasure_takes_a_patient_out_of_a_models_index_and_predictions(trained):
    folder, known = trained.models.live().folder, trained.lookup()
    gone = held_out.predictions(folder).index[0]
    trained.workspace.cache.unlink()  # Erasure would thin out the cache that other tests share.
    trained.erase(known.patient_of(known.by_tag[gone]))
    assert gone not in {*held_out.predictions(folder).index, *VisitIndex.vectors(folder).index}
    assert offers(trained)


def test_held_out_labels_change_nothing_and_a_seed_gives_the_same_weights(trained, tmp_path):
    labels, held_out = trained.labels(), trained.items().query("split == 'test'")["id"]
    options = SMALL | {"image_size": 28, "least_steps": 18, "epochs": 2}
    jobs = [train_here(trained, tmp_path / "all", labels, **options)[0]]
    # The first run filled the cache, so a second trainer loads its backbones at another moment.
    backbone._split_vit.cache_clear()
    backbone._bert.cache_clear()
    fewer = labels[~labels["item"].isin(held_out)]
    jobs.append(train_here(trained, tmp_path / "fewer", fewer, **options)[0])
    assert len({(job.model_folder / "weights.safetensors").read_bytes() for job in jobs}) == 1


def test_the_paper_profile_trains_every_block_on_random_crops(tmp_path, load):
    dataset = load(sample.write(tmp_path / "few", patients=4)[0])
    small = {
        "image_backbone": "vit_small_patch16_224.augreg_in21k_ft_in1k",
        "text_backbone": "sentence-transformers/all-MiniLM-L6-v2",
        "image_size": 64,
    }
    job, model = train_here(
        dataset, tmp_path / "job", profile="paper", epochs=1, least_steps=2, batch_size=4, **small
    )
    assert (len(model.network.blocks), len(model.network.text_layers)) == (12, 6)
    assert len(job.curve()[0].values) >= 4
    attention = model.attention(dataset.timeline("Phantom 01")[0].main.path, "effusion")
    assert not attention[:10].any(), "the crop cut these rows off"


def test_a_set_without_any_text_trains_but_draws_no_map(write_set, load, tmp_path):
    manifest = "image,patient,split\na.png,p,train\nb.png,q,train\n"
    folder = write_set({"manifest.csv": manifest}, "a.png", "b.png")
    _, model = train_here(load(folder), tmp_path / "job", **SMALL)
    assert model.findings([folder / "a.png"]).shape == (1, 0)
    with pytest.raises(UserError, match="no words"):
        model.attention(folder / "a.png", "effusion")


def test_an_exported_model_runs_alone_and_erasure_removes_its_version(trained, tmp_path):
    folder, image = trained.export_model(tmp_path / "model"), trained.timeline("Phantom 02")[0].main
    command = [sys.executable, folder / "example.py", image.path]
    assert "effusion" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    trained.workspace.cache.unlink()  # Erasure would thin out the cache that other tests share.
    trained.erase("Phantom 02", models=True)
    assert trained.models.live() is None
    assert not image.path.exists()
