import json
import os
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from core.common.progress import silent
from core.kkbert.questions import LABEL
from core.medst import measures
from core.metrics import MODEL
from medrounds import UserError, Workspace
from medrounds.background import worker
from medrounds.background.kinds import SampleStory
from medrounds.contract.cases import Offer, Poll
from medrounds.jobs import supervisor
from medrounds.masking import Masker
from medrounds.store import schema
from medrounds.stories import feedback, sample, sharing
from medrounds.stories import story as story_module
from medrounds.stories.feedback import Reply
from medrounds.stories.offers import choose, offers
from medrounds.stories.story import Stories
from medrounds.tasks.entities.story import ExpansionCase
from medrounds.tasks.patients.pictures import from_data_url
from medrounds.tasks.patients.story import PatientCase
from medrounds.workspace import ForbiddenError
from tests.pacs import radiograph
from tests.support import MEDROUNDS, cancel_waiting_runs, cli
from tests.team.people import join

SECRETS = ["ZK-4471", "Abara", "Ngozi", "Okafor", "2021", "scan-2"]


def words_of(html):
    """Without the images, whose encoding can spell anything."""
    return "".join(part.partition('"')[2] for part in f'"{html}'.split("data:image"))


def measure_of(version, metric, part=None):
    return next(m for m in version.measures if (m.metric, m.part) == (metric, part))


def token_of(path):
    return path.removeprefix(sharing.PATH)


def with_role(story, name, role):
    """The story as someone with that role in every data set sees it."""
    story.workspace.people.add(name)
    for dataset in story.workspace.datasets():
        dataset.members.set_role(name, role)
    return Stories(story.workspace.acting_as(name)).get(story.id)


def test_a_case_holds_what_the_live_model_says(told, story):
    patient, pair, expansion = story.cases()
    patients, pairs, entities = (told.dataset(f"sample-{case.task}") for case in story.cases())
    score = patients.live_model().scores(patients.timeline("ZK-4471")[-1])["effusion"]
    assert patient.polls[0].score == pytest.approx(score)
    assert patient.days_since_prior == 14
    assert [(each.is_prior, bool(each.heat)) for each in patient.pictures] == [(1, 0), (0, 1)]
    assert pair.polls[0].score == pytest.approx(pairs.explain(*pairs.texts("s1")).probability)
    suggested = entities.expand_class(expansion.about, top=8)["name"].tolist()
    assert [poll.about for poll in expansion.polls] == suggested


def test_the_map_lies_where_the_model_looks(told, story):
    patients, picture = told.dataset("sample-patients"), story.cases()[0].pictures[-1]
    live = patients.live_model()
    x, y = live.model.peak(live.predict(patients.timeline("ZK-4471")[-1]), "effusion", 0)
    green = np.asarray(from_data_url(picture.heat))[..., 1]
    row, column = np.argwhere(green == green.max()).mean(0) / green.shape
    assert (column, row) == pytest.approx((x / picture.size[0], y / picture.size[1]), abs=0.03)


def test_the_performance_sentence_quotes_the_pinned_versions_held_out_score(told, story):
    patient, pair, expansion = story.cases()
    accuracy = measure_of(told.dataset("sample-qa").models.live(), "Accuracy")
    best = max(accuracy.scores[name].value for name in ("TF-IDF", "Always no"))
    assert (
        f"judged {accuracy.scores[MODEL].value:.0%} of the answers correctly, against {best:.0%}"
        in pair.performance_text()
    )
    auroc = measure_of(told.dataset("sample-patients").models.live(), measures.AUROC, "effusion")
    assert f"{auroc.scores[MODEL].value:.0%} of the time, against" in patient.performance_text()
    assert "a simple classifier" in patient.performance_text()
    assert "for simple word matching" in expansion.performance_text()
    assert "Nobody knows" in pair.replace(performance=None).performance_text()


def test_a_story_opens_unchanged_without_its_models(told, story):
    before = story.edition().preview
    for dataset in told.datasets():
        dataset.rollback()
    shutil.rmtree(told.folder / "models")
    assert story.edition().preview == before
    with pytest.raises(UserError, match="no live model"):
        story.pin(told.dataset("sample-qa"), "s2")


def test_a_case_keeps_its_version_until_it_is_updated(told, story):
    told.dataset("sample-entities").train(quick=True)
    story.update((stamp := story.cases()[2].stamp), note="Kept.")
    assert story.cases()[2].version == 1
    story.refresh(stamp)
    assert (story.cases()[2].version, story.cases()[2].note) == (2, "Kept.")


def test_cases_are_ordered_and_removed(story):
    patient, pair, expansion = (case.stamp for case in story.cases())
    story.move(expansion, 0)
    story.remove(patient)
    assert [case.stamp for case in story.cases()] == [expansion, pair]
    with pytest.raises(UserError, match="no longer"):
        story.move(patient, 0)


def test_bad_pins_are_refused_by_name(told, story, monkeypatch):
    patients, pairs = told.dataset("sample-patients"), told.dataset("sample-qa")
    for pin, cause in [
        (lambda: story.pin(patients, "nobody"), "nobody"),
        (lambda: story.pin(patients, "ZK-4471", finding="gout"), "Choose from: consolidation"),
        (lambda: story.pin(pairs, "s1", note="x" * 1001), "at most 1,000"),
        (lambda: story.pin(told.dataset("sample-entities"), ["unobtainium"]), "unobtainium"),
        (lambda: story.rename("  "), "title"),
    ]:
        with pytest.raises(UserError, match=cause):
            pin()
    monkeypatch.setattr(story_module, "MOST_CASES", 4)
    assert story.pin(pairs, ("头痛怎么办？", "多休息。")).polls[0].label is None
    with pytest.raises(UserError, match="at most 4"):
        story.pin(pairs, "s1")


def test_typical_is_the_middle_even_if_the_middle_is_wrong():
    margins = [-0.5, -0.4, -0.3, 0.1, 0.4]
    chosen = choose([Offer(str(margin), {}, "", margin) for margin in margins], each=1)
    assert {each.standing: each.margin for each in chosen} == {
        "typical": -0.3,
        "failing": -0.5,
        "best": 0.4,
    }


@pytest.mark.parametrize("task", ["patients", "qa", "entities"])
def test_offers_are_held_out_and_are_what_they_claim(told, story, task):
    dataset = told.dataset(f"sample-{task}")
    offered = offers(dataset, each=2)
    assert {"typical", "best"} <= {offer.standing for offer in offered}
    for offer in offered:
        case = story.pin(dataset, offer)
        assert case.is_held_out
        if task != "entities":
            assert (case.polls[0].model == case.polls[0].label) == (offer.margin >= 0)
        elif offer.standing == "failing":
            assert "not_member" in [poll.label for poll in case.polls]


def test_nothing_that_identifies_leaves_by_default(story, tmp_path):
    edition = story.edition()
    file = edition.export(tmp_path / "story.html").read_text("utf-8")
    assert file.partition("<script>")[0] == edition.preview
    assert [secret for secret in SECRETS if secret in words_of(file)] == []
    assert "The <mark>effusion</mark> is larger. &lt;img" in file
    assert not from_data_url(edition.cases[0].pictures[0].image).info.get("comment")
    unmasked = words_of(story.edition(masked=False).preview)
    assert all(secret in unmasked for secret in ["ZK-4471", "Ngozi", "Okafor", "2021-03-15"])


def test_what_the_rules_miss_can_be_hidden_too(story):
    assert "Fernhill" in story.edition().preview
    assert "Fernhill" not in story.edition(hide=["fernhill ", ""]).preview
    assert "is larger" not in story.edition(reports=False).preview
    whole, covered = (
        np.asarray(from_data_url(story.edition(edges=edges).cases[0].pictures[0].image))
        for edges in (True, False)
    )
    band = len(whole) // 12
    assert whole[-band:].max() > 50 > max(covered[:band].max(), covered[-band:].max())


def test_a_link_shows_what_was_previewed_and_nothing_later(told, story):
    edition = story.edition()
    story.update(story.cases()[1].stamp, note="Written after the preview")
    token = token_of(edition.link())
    story.pin(told.dataset("sample-qa"), "s2")
    story.rename("Renamed")
    shared = sharing.open_link(told, token)
    assert (shared.title, [each.case for each in shared.pinned]) == (edition.title, edition.cases)
    assert token not in str(told.database.rows(schema.story_link.select()))


@pytest.mark.parametrize("end", ["expiry", "withdrawal", "deletion", "lost role", "disabled"])
def test_a_link_ends(told, story, monkeypatch, end):
    token = token_of(with_role(story, "rui", "reviewer").edition().link(days=1))
    assert sharing.open_link(told, token)
    later = schema.now() + timedelta(days=1, seconds=1)
    {
        "expiry": lambda: monkeypatch.setattr(sharing, "now", lambda: later),
        "withdrawal": lambda: sharing.revoke(story, sharing.links(story)[0].id),
        "deletion": story.delete,
        "lost role": lambda: told.dataset("sample-qa").members.set_role("rui", "viewer"),
        "disabled": lambda: told.people.set_disabled("rui", True),
    }[end]()
    with pytest.raises(sharing.LinkGoneError):
        sharing.open_link(told, token)


def test_roles_decide_who_sees_changes_and_shares(told, story):
    stamp = story.cases()[0].stamp
    for role in ("viewer", "annotator"):
        theirs = with_role(story, role, role)
        assert len(theirs.cases()) == 3
        edition = theirs.edition()
        for forbidden in (edition.html, edition.link, theirs.delete):
            with pytest.raises(ForbiddenError):
                forbidden()
        with pytest.raises(ForbiddenError):
            theirs.update(stamp, note="x")
        assert Stories(theirs.workspace).may_create() == (role == "annotator")
    pairs = join(told.dataset("sample-qa"), "mei")
    assert Stories(pairs.workspace).all() == []
    (own := Stories(pairs.workspace).create("Mine")).pin(pairs, "s1")
    assert (own.may_edit(), own.may_share()) == (True, False)


def test_sharing_and_exporting_go_on_record_without_the_content(told, story):
    story.edition().link()
    story.edition(masked=False).html()
    record = told.dataset("sample-patients").members.record().head(2)
    assert record["action"].tolist() == ["story export", "story link"]
    assert [detail["masked"] for detail in record["detail"]] == [False, True]
    assert "ZK-4471" not in str(record["detail"].tolist())


def test_feedback_is_no_label_until_a_reviewer_rules(told, story):
    pairs, stamp = told.dataset("sample-qa"), story.cases()[1].stamp
    viewer, events = with_role(story, "chen", "viewer"), len(pairs.history())
    feedback.give(viewer, Reply(id="12345678", case=stamp, answers={0: "no_match"}))
    feedback.give(viewer, Reply(id="12345678", case=stamp, answers={0: "match"}, comment="Vague"))
    [reply] = feedback.waiting(pairs)
    assert (reply.person, reply.content.answers[0].given, reply.content.comment) == (
        "chen",
        "no_match",
        "Vague",
    )
    assert (len(pairs.history()), pairs.models.unlearned_corrections()) == (events, 0)
    with pytest.raises(ForbiddenError):
        feedback.adopt(viewer.workspace.dataset("sample-qa"), reply.id, 0)
    story.delete()
    feedback.adopt(pairs, reply.id, 0)
    assert pairs.answers_about("s1")[LABEL] == "no_match"
    feedback.close(pairs, reply.id)
    assert feedback.waiting(pairs) == []


def test_a_reply_can_change_until_the_reveal_and_never_goes_back(told, story):
    pairs, stamp = told.dataset("sample-qa"), story.cases()[1].stamp

    def send(revision, answer, is_revealed, id="a" * 8, **more):
        state = {"revision": revision, "is_revealed": is_revealed} | more
        feedback.give(story, Reply(id=id, case=stamp, answers={0: answer}, **state))
        return [(e.content.answers[0].given, e.content.is_blind) for e in feedback.waiting(pairs)]

    assert send(1, "match", False) == [("match", True)]
    feedback.close(pairs, feedback.waiting(pairs)[0].id)
    assert send(1, "match", False) == []
    assert send(3, "no_match", True) == [("no_match", True)]
    assert send(2, "unsure", False) == send(4, "match", True) == [("no_match", True)]
    # The same person in another browser, which knows nothing of the first.
    assert send(1, "match", False, id="b" * 8)[1] == ("match", False)


def test_only_a_recorded_change_is_shown_as_the_label(told, story):
    patients = told.dataset("sample-patients")
    prior, image = (visit.main.id for visit in patients.timeline("ZK-4471"))
    for each in (prior, image):
        patients.judge(each, "effusion", "present")
    story.refresh(story.cases()[0].stamp)
    assert [poll.label for poll in story.cases()[0].polls] == ["present", None]
    patients.judge_progression(image, prior, "effusion", "stable")
    story.refresh(story.cases()[0].stamp)
    assert [poll.label for poll in story.cases()[0].polls] == ["present", "stable"]

    released = json.loads(story.cases()[0].model_dump_json(exclude={"has_only_recorded_labels"}))
    for stored, shown in [("stable", None), ("improving", "improving")]:
        released["asks"][1]["label"] = stored
        assert PatientCase.model_validate(released).polls[1].label == shown


def test_which_questions_are_asked_gives_nothing_away(told):
    patients = told.dataset("sample-patients")
    cases = [
        PatientCase.capture(patients, patient, finding="effusion")
        for patient in patients.patients(least_visits=2)["patient"][:8]
    ]
    assert {case.polls[0].label for case in cases} >= {"present", "absent"}
    assert {len(case.polls) for case in cases} == {2}


def test_findings_and_intervals_are_in_a_clinicians_words(story):
    case = story.cases()[0]
    covid = case.replace(about="covid 19", polls=[case.polls[0].replace(about="covid 19")])
    assert covid.masked(Masker(["19"], [], True)).headline() == "Are there signs of COVID-19?"
    titles = [
        case.replace(days_since_prior=days).picture_title(case.pictures[0]).split(" · ")[0]
        for days in (0, 0.4, 1, 200, 1100)
    ]
    assert titles == [
        *["Less than a day earlier"] * 2,
        *["1 day earlier", "About 7 months earlier", "About 3 years earlier"],
    ]


@pytest.mark.parametrize("colour", [0, 255])
def test_declared_burnt_in_text_is_blacked_out_wherever_it_is(told, story, tmp_path, colour):
    patients = told.dataset("sample-patients")
    image = Image.open(patients.timeline("ZK-4471")[0].main.path).convert("L").resize((800, 800))
    text = Image.new("1", image.size)
    ImageDraw.Draw(text).text((300, 380), "ABARA Ngozi 1957", 1, ImageFont.load_default(24))
    image.paste(colour, mask=text)
    (tmp_path / "cd").mkdir()
    file = radiograph("B-1", "20240101", 0, 16 * np.asarray(image, int), BurnedInAnnotation="YES")
    file.save_as(tmp_path / "cd" / "1.dcm", enforce_file_format=True)
    told.import_dataset("patients", tmp_path / "cd", name="sample-patients", progress=silent)
    story.pin(patients, "B-1")
    linked = sharing.open_link(told, token_of(story.edition().link())).pinned[-1].case
    masked, whole = (
        np.asarray(from_data_url(case.pictures[0].image))
        for case in (linked, story.edition(masked=False).cases[-1])
    )
    line = np.s_[388:402, 304:490]
    assert masked[line].std() < 2 and whole[line].std() > 20
    assert (abs(masked.astype(int) - whole) < 10).mean() > 0.7
    assert "Black areas hide text" in story.edition().preview


def test_a_link_takes_only_real_answers_to_its_own_cases(told, story):
    stamp, other = story.cases()[1].stamp, Stories(told).get(1).cases()[0].stamp
    token, mute = (token_of(story.edition().link(takes_answers=takes)) for takes in (True, False))
    for key, case, answers in [
        (mute, stamp, {0: "match"}),
        (token, other, {0: "present"}),
        (token, stamp, {0: "present"}),
        (token, stamp, {-1: "match"}),
        (token, stamp, {}),
    ]:
        with pytest.raises(UserError):
            feedback.give_by_link(told, key, Reply(id="a" * 8, case=case, answers=answers))
    assert told.database.rows(schema.feedback.select()) == []


def test_erasing_a_patient_reaches_stories_links_and_feedback(told, story):
    story.rename("Rounds")
    edition, patients = story.edition(masked=False), told.dataset("sample-patients")
    token = token_of(edition.link())
    reply = Reply(id="a" * 8, case=edition.cases[0].stamp, comment="Ngozi is my patient")
    feedback.give_by_link(told, token, reply)
    patients.erase("ZK-4471")
    assert [case.task for case in story.cases()] == ["qa", "entities"]
    assert len(sharing.open_link(told, token).pinned) == 2
    assert not any(b"Ngozi" in path.read_bytes() for path in told.folder.glob("annotations.db*"))
    with pytest.raises(UserError, match="changed since this preview"):
        edition.html()
    told.dataset("sample-qa").erase()
    assert [case.task for case in story.cases()] == ["entities"]


def test_erasing_a_patient_takes_their_name_out_of_titles_notes_and_unmasked_links(told, story):
    story.update(story.cases()[1].stamp, note="As with Ngozi.")
    token = token_of(story.edition(masked=False).link())
    told.dataset("sample-patients").erase("ZK-4471")
    assert Stories(told).get(story.id).title == "Rounds on ███████"
    assert story.cases()[0].note == "As with █████."
    with pytest.raises(sharing.LinkGoneError):
        sharing.open_link(told, token)


def test_a_backup_keeps_stories_and_not_their_links(told, story, tmp_path):
    token = token_of(story.edition().link())
    restored = Workspace.restore(told.backup(tmp_path / "all.zip"), tmp_path / "restored")
    assert Stories(restored).get(2).cases() == story.cases()
    with pytest.raises(sharing.LinkGoneError):
        sharing.open_link(restored, token)


def test_the_sample_story_is_made_once_all_three_models_are_live(samples_folder, tmp_path):
    workspace = Workspace(shutil.copytree(samples_folder, tmp_path / "demo", symlinks=True))
    (pairs := workspace.dataset("sample-qa")).rollback()
    sample.make(workspace)
    assert Stories(workspace).all() == []
    pairs.promote(1)
    cancel_waiting_runs(workspace)
    worker.start_due_jobs(workspace, since=schema.now())
    supervisor.supervise(workspace, SampleStory.latest(workspace)[1].id)
    [story] = Stories(workspace).all()
    assert {case.task for case in story.cases()} == {"patients", "qa", "entities"}
    assert all(case.note and case.performance and case.is_held_out for case in story.cases())
    story.delete()
    assert not sample.is_due(workspace)


def test_the_command_line_lists_and_exports(told, tmp_path):
    assert json.loads(cli(told.folder, "stories", "--json").stdout)[0]["cases"] == 3
    export = ["export-story", "2", tmp_path / "a.html", "--hide", "Fernhill"]
    assert "Nothing was written" in cli(told.folder, *export, input="y\n").stderr
    assert not (tmp_path / "a.html").exists()
    keyboard, terminal = os.openpty()
    command = [*MEDROUNDS, *export, "--workspace", told.folder]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, text=True) as asking:
        address = next(line for line in asking.stderr if line.startswith("file:"))
        preview = (shown := Path(url2pathname(address.strip()[7:]))).read_text("utf-8")
        os.write(keyboard, b"y\n")
        asking.communicate()
    assert (tmp_path / "a.html").read_text("utf-8").startswith(preview)
    assert not shown.exists()
    file = words_of((tmp_path / "a.html").read_text("utf-8"))
    assert "is larger" in file
    assert not any(secret in file for secret in [*SECRETS, "Fernhill"])
    assert "End the name in .html" in cli(told.folder, *export[:2], tmp_path / "a.pdf", "-y").stderr


@pytest.mark.usefixtures("both_databases")
def test_a_story_is_shared_answered_and_erased_on_either_database(drugs):
    poll = Poll(topic="member", item="1", question="class:c", options=["member"], model="member")
    known = {"version": 1, "is_sample": False, "is_held_out": True, "performance": None}
    case = ExpansionCase(task="entities", item="", subject=["0"], polls=[poll], **known)
    story, database = Stories(drugs.workspace).create("Drugs"), drugs.workspace.database
    with database.write() as connection:
        story_module.add_case(connection, story.id, drugs, case, "A note")
    token = token_of(story.edition().link())
    feedback.give_by_link(
        drugs.workspace, token, Reply(id="a" * 8, case=case.stamp, answers={0: "member"})
    )
    feedback.adopt(drugs, feedback.waiting(drugs)[0].id, 0)
    assert drugs.labels("class:c")["item"].tolist() == ["1"]
    drugs.erase()
    for table in (schema.story_case, schema.shared_case, schema.feedback):
        assert database.rows(table.select()) == []
