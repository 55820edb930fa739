"""Maps that learn from each box, the orders that choose the next one, and their queues."""

import numpy as np
import pytest
from PIL import Image

from core.common.errors import UserError
from core.common.progress import silent
from core.medst import maps, places, registration, variety, visit_scores
from core.medst.geometry import Frame, Layer, holds
from core.medst.questions import tag
from medrounds.labelling import Decision
from medrounds.tasks.patients import learning, live, phantoms
from medrounds.tasks.patients.live_map import LiveMap
from pages.tasks import topics_of
from pages.tasks.patients import cards, reliability
from pages.tasks.patients.chart import chart

HEART = [80, 120, 64, 62]


def peak(dataset, path, phrase):
    attention = dataset.attention(path, phrase, progress=silent)
    return np.unravel_index(attention.argmax(), attention.shape)[::-1]


def frontals(dataset, split):
    own = dataset.items().query("view == 'frontal' and split == @split")
    return own.drop_duplicates("patient")["id"].tolist()


@pytest.fixture
def unlabelled(write_set, load):
    """Phantoms with a nodule each and no label at all, and the nodules' boxes."""
    splits = ["train"] * 4 + ["test"] * 2
    rows = "".join(f"{at}.png,p{at},{split}\n" for at, split in enumerate(splits))
    folder, boxes = write_set({"manifest.csv": f"image,patient,split\n{rows}"}), []
    for at in range(len(splits)):
        lesion = phantoms.Lesion("nodule", ["left", "right"][at % 2], 0.3 + 0.04 * at, 0)
        image, own = phantoms.draw("frontal", 1, {lesion: 3}, np.random.default_rng(at))
        image.save(folder / f"{at}.png")
        boxes.append(own["nodule"])
    return load(folder), folder, boxes


def test_boxes_draw_a_map_with_no_model_and_held_out_ones_teach_nothing(unlabelled):
    dataset, folder, boxes = unlabelled
    dataset.draw("4.png", "coin", boxes[4])
    with pytest.raises(UserError, match="no map of “coin” yet"):
        dataset.attention(folder / "5.png", "coin")
    for at in range(3):
        dataset.draw(f"{at}.png", "coin", boxes[at])
    assert holds(boxes[5], *peak(dataset, folder / "5.png", "coin"))
    found = LiveMap(dataset, "coin")
    assert reliability.basis(found) == "This map rests on 3 boxes."
    scores = found.left_out().scores
    assert scores["model"].value > scores["Usual location"].value

    before = dataset.attention(folder / "5.png", "coin")
    dataset.draw("5.png", "coin", [0, 0, 30, 30])
    assert np.array_equal(before, dataset.attention(folder / "5.png", "coin"))
    dataset.judge_map("3.png", "coin", False, boxes[3])
    assert not np.allclose(before, dataset.attention(folder / "5.png", "coin"), atol=0.01)
    dataset.undo()
    assert np.array_equal(before, dataset.attention(folder / "5.png", "coin"))


def test_a_page_does_not_wait_for_many_images_to_be_read(unlabelled, monkeypatch):
    dataset, _, boxes = unlabelled
    dataset.draw("0.png", "coin", boxes[0])
    monkeypatch.setattr(learning, "READ_AT_ONCE", 2)
    with pytest.raises(learning.StillReadingError, match="still being read"):
        LiveMap(dataset, "coin")
    assert dataset.runs.active()


def test_a_version_still_draws_its_own_map_while_the_cache_is_empty(trained):
    trained.workspace.cache.unlink()
    found = LiveMap(trained, "nodule")
    assert found.is_waiting and found.attention(trained.timeline("Phantom 01")[0])[0].top > 0


def test_a_new_box_changes_a_versions_map_and_is_counted_as_new(trained):
    image = trained.timeline("Phantom 01")[0].main.path
    before = trained.attention(image, "nodule")
    assert np.allclose(before, trained.live_model().model.attention(image, "nodule"), atol=1e-3)
    trained.draw(frontals(trained, "train")[0], "left basal nodules", HEART)
    assert not np.allclose(before, trained.attention(image, "nodule"), atol=1e-3)
    basis = reliability.basis(LiveMap(trained, "nodule"))
    assert basis == "This map rests on version 1 and 1 new box."


def test_a_box_around_a_finding_that_is_absent_teaches_nothing(trained):
    [first, *others] = LiveMap(trained, "nodule", silent).regions
    trained.judge(first.image.id, "nodule", "absent")
    left = LiveMap(trained, "nodule").regions
    assert first.image.id not in [region.image.id for region in left] and len(left) <= len(others)


@pytest.mark.parametrize(
    ("phrase", "subject", "zones"),
    [
        ("right upper lobe", "", [(-1, "upper")]),
        ("Left basal effusions", "effusion", [(1, "lower")]),
        ("right upper and left lower lobes", "", [(-1, "upper"), (1, "lower")]),
        ("RLL pneumonia", "pneumonia", [(-1, "lower")]),
        ("右肺中下野斑片影", "斑片影", [(-1, "middle"), (-1, "lower")]),
        ("右肺不张", "肺不张", [(-1, "middle")]),
        ("left ventricle", "left ventricle", []),
        ("lung opacity", "lung opacity", []),
    ],
)
def test_words_for_places_are_taken_out_of_a_phrase(phrase, subject, zones):
    def level(zone):
        return ["upper", "middle", "lower"][int(np.digitize(zone.down.middle, [0.4, 0.6]))]

    placed = places.split(phrase)
    assert (placed.subject, [(zone.side, level(zone)) for zone in placed.zones]) == (subject, zones)


def test_a_named_place_holds_the_peak(trained):
    image = trained.timeline("Phantom 01")[0].main.path
    lobes = ["right upper lobe", "left upper lobe", "左下叶"]
    quarters = [(x > 100, y > 112) for x, y in (peak(trained, image, lobe) for lobe in lobes)]
    assert quarters == [(False, False), (True, False), (True, True)]
    sides = [peak(trained, image, f"{side} consolidation")[0] > 100 for side in ("right", "left")]
    assert sides == [False, True]


def test_a_moved_chest_is_aligned_and_only_true_change_is_mapped(tmp_path):
    image = phantoms.draw("frontal", 1, {}, np.random.default_rng(0))[0]
    image.save(current := tmp_path / "current.png")
    moved = image.transform(image.size, Image.Transform.AFFINE, (1.08, 0, -20, 0, 1.08, 0))
    moved.point(lambda grey: grey // 2).save(prior := tmp_path / "prior.png")
    matrix, match = registration.register(prior, current)
    assert matrix @ [0.3, 0.5, 1] == pytest.approx([0.4 / 1.08, 0.5 / 1.08], abs=0.015)
    assert match > registration.GOOD_MATCH

    frame = Frame.around(*image.size)
    x, y = frame.centres(24)

    def lesions(*points):
        return Layer(frame, np.max([-200 * ((x - u) ** 2 + (y - v) ** 2) for u, v in points], 0))

    stays, comes, goes = (0.3, 0.5), (0.7, 0.3), (0.7, 0.7)
    grown = maps.change(
        lesions(*(matrix @ [*p, 1] for p in (stays, goes))), lesions(stays, comes), matrix
    )
    found = [float(grown.at(*map(np.array, point))) for point in (stays, comes, goes)]
    assert found == pytest.approx([0, 1, -1], abs=0.25)


def test_herding_covers_each_kind_of_image_and_goes_on_from_what_is_done():
    kinds = np.repeat([0, 1, 2], 10)
    vectors = np.eye(3)[kinds] + np.random.default_rng(0).normal(0, 0.01, (30, 3))
    assert {*kinds[variety.herding(vectors, np.zeros(30, bool), vectors)[:3]]} == {0, 1, 2}
    order = variety.herding(vectors, np.arange(30) < 3, vectors)
    assert {*kinds[order[:2]]} == {1, 2} and sorted(order) == [*range(3, 30)]


def test_what_next_ranks_training_visits_only(trained):
    def ranked(order):
        return trained.what_next("consolidation", order, progress=silent)["item"].tolist()

    boxed = trained.boxes().query("phrase == 'consolidation'")["item"]
    unboxed = [item for item in boxed if item in frontals(trained, "train")][0]  # noqa: RUF015
    trained.record([Decision(unboxed, "box:consolidation", [])])
    assert unboxed not in ranked("likely"), "someone has said that it has no box"
    orders = {order: ranked(order) for order in ("uncertain", "change", "variety")}
    assert all(own and all(map(trained.trains_on, own)) for own in orders.values())
    visit = trained.visit_of(orders["change"][0])
    seen = ["consolidation" in own.present() for own in (trained.prior_of(visit), visit)]
    assert seen[0] != seen[1]
    with pytest.raises(UserError, match="Nothing scores “hernia” yet"):
        trained.what_next("hernia", "uncertain")


def test_a_queue_proposes_a_region_and_either_answer_teaches(unlabelled):
    dataset, _, boxes = unlabelled
    dataset.draw("0.png", "nodule", boxes[0])
    assert "box:nodule" in topics_of(dataset)
    queue = dataset.queues.create("boxes", "box:nodule", overlap=0)
    assert not queue.hides_model
    items = dataset.queues.claim(queue)
    assert sorted(items) == ["1.png", "2.png", "3.png"]
    rows = cards.cards(dataset, queue.question, items, False)
    for choice, row in enumerate(rows[:2]):
        answers = zip(row.questions, row.options[choice], strict=True)
        dataset.record([Decision(row.item, question, value) for question, value in answers])
    assert dataset.queues.claim(queue) == items[2:]
    found = LiveMap(dataset, "nodule")
    assert reliability.basis(found) == "This map rests on 2 boxes and 1 verdict."
    assert found.left_out().units == 1, "an accepted proposal is no test of the map"


def test_a_queue_asks_each_visit_for_its_change_since_its_own_prior(write_set, load):
    manifest = "image,patient,day,date\na.png,p,1,\nc.png,p,19,\nb.png,p,5,\n"
    manifest += "e.png,q,,2021-03-01\nd.png,q,,2020-12-01\n"
    dataset = load(write_set({"m.csv": manifest}, *(f"{name}.png" for name in "abcde")))
    dataset.judge_progression("e.png", "d.png", "overall", "stable")
    [question] = [each for each in topics_of(dataset) if each.startswith("progression")]
    queue = dataset.queues.create("changes", question, overlap=0)
    first, second = cards.cards(dataset, question, sorted(dataset.queues.claim(queue)), True)
    assert (first.item, first.questions) == ("b.png", [f"progression:overall@{tag('a.png')}"])
    dataset.record([Decision(first.item, first.questions[0], "worsening")])
    dataset.notes.add(second.item, second.questions[0], "skip")
    assert dataset.queues.claim(queue) == []
    dataset.queues.bring_back_skipped(queue)
    assert (dataset.queues.claim(queue), dataset.queues.progress(queue).done) == (["c.png"], 2)


def test_a_verdict_names_the_version_that_drew_the_map(trained):
    item = frontals(trained, "train")[0]
    trained.judge_map(item, "nodule", False, HEART)
    trained.rollback()
    [verdict] = chart(trained, trained.lookup().patient_of(item))["drawnBy"][item]
    assert verdict["value"] == 1


def test_an_answer_from_python_can_be_changed_in_a_browser(ward):
    ward.draw("a.png", "effusion", [1, 2, 10, 10])
    ward.record([Decision("a.png", "box:effusion", [], previous=[[1, 2, 10, 10]])])
    assert ward.boxes().empty


def test_studies_of_one_day_show_their_times(write_set, load):
    dates = ["2021-03-01 08:00", "2021-03-01 20:30", "2021-03-02 08:00"]
    manifest = "image,patient,date\n" + "".join(f"{at}.png,p,{d}\n" for at, d in enumerate(dates))
    visits = chart(load(write_set({"m.csv": manifest}, "0.png", "1.png", "2.png")), "p")["visits"]
    assert [visit["title"] for visit in visits] == [*dates[:2], "2021-03-02"]
    assert visits[1]["gap"] == "+12 h"


def test_similar_visits_are_alike_in_findings_whatever_their_views(trained):
    model, visit = trained.live_model(), trained.visit_of(frontals(trained, "test")[2])
    nearest = sorted(model.similar(trained, visit), key=lambda each: -each[1])[:5]
    assert all(other.present() & visit.present() for other, _ in nearest)
    first = model.similar(trained, visit)[0][0]
    assert first.present() == visit.present() and first.patient != visit.patient


def test_a_series_that_is_longer_than_the_cache_is_still_mostly_found_in_it(trained, monkeypatch):
    visits, model = trained.timeline("Phantom 01"), trained.live_model()
    monkeypatch.setattr(live, "CACHED_BYTES", 7 * model.predict(visits[0]).nbytes)
    small = live.LivePatientModel(model)
    outputs = [small.predict(visit) for _ in range(6) for visit in visits]
    # Dropping the least recently used would compute all 48 anew.
    assert len(set(map(id, outputs))) < 36


def test_erasure_takes_a_patient_out_of_the_versions_scores(trained):
    folder, item = trained.models.live().folder, frontals(trained, "train")[0]
    assert tag(item) in visit_scores.read(folder).index
    trained.workspace.cache.unlink()  # Erasure would thin out the cache that other tests share.
    trained.erase(trained.lookup().patient_of(item))
    assert tag(item) not in visit_scores.read(folder).index
