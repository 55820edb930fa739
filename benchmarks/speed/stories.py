"""Stories over one task's data set: offered cases, pinning, presenting and sharing."""

from benchmarks.speed.patients import FETCH
from medrounds.stories.offers import case_class, offers
from medrounds.stories.story import Stories

CASES = 6


def _new_story(dataset):
    stories, title = Stories(dataset.workspace), f"Timed: {dataset.name}"
    for earlier in stories.all():
        if earlier.title == title:
            earlier.delete()
    return stories.create(title)


def _told(dataset):
    story = _new_story(dataset)
    for offer in offers(dataset)[:CASES]:
        story.pin(dataset, offer)
    return story


def in_python(bench, dataset):
    bench.python("find cases to offer", lambda _: case_class(dataset).candidates(dataset), 5)
    story, offered = _new_story(dataset), offers(dataset)
    bench.python("pin a case", lambda at: story.pin(dataset, offered[at % len(offered)]), CASES)
    bench.python("mask and preview", lambda at: story.edition(hide=[f"word {at}"]), 5)
    bench.python("make a link", lambda _: story.edition().link(), 5)
    bench.python(
        "export", lambda _: story.edition().export(bench.scratch / "story.html", overwrite=True), 3
    )


def by_command(bench, dataset):
    export = ["export-story", _told(dataset).id, bench.scratch / "story.html"]
    bench.command("export-story", lambda _: [*export, "--yes", "--overwrite"], 2)


def in_browser(bench, dataset):
    page, story = bench.page, _told(dataset)
    bench.open(f"/present?story={story.id}")

    def view(name):
        page.get_by_role("radio", name=name).click()

    def button(name, at=0):
        page.get_by_role("button", name=name).nth(at).click()

    def write(field, text):
        field.fill(text)
        field.press("Control+Enter")

    bench.page_change("Present")
    bench.browser("move a case", lambda _: button("Down"), 5)
    note = page.get_by_label("Note, shown with").first
    bench.browser("write a note", lambda at: write(note, f"Note {at}"), 5)
    bench.browser("the Share view", lambda _: view("Share"), 5, lambda _: view("Cases in order"))
    words = page.get_by_label("More words to hide")
    bench.browser("hide a word", lambda at: write(words, f"word {at}"), 5)
    bench.browser("the cases", lambda _: view("Cases in order"), 5, lambda _: view("Share"))

    def new_session(_):
        bench.open(f"/present?story={story.id}&dataset={dataset.id}")

    bench.browser("offered cases", lambda _: view("Add cases"), 4, new_session)
    for case in story.cases():
        story.remove(case.stamp)
    bench.open(f"/present?story={story.id}&dataset={dataset.id}&view=add")
    unpinned = page.get_by_role("button", name="Pin", disabled=False).first
    bench.browser("pin an offer", lambda _: unpinned.click(), 3)
    bench.record(
        "the story, full screen", lambda _: page.evaluate(FETCH, [f"/stories/{story.id}"]), 5
    )
