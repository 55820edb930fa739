"""Present, the pin dialog, stories' feedback in Review, and the search of a PACS."""

import itertools

from medrounds.background.imports import Import
from medrounds.background.kinds import PacsSearch, SampleStory
from medrounds.data.pacs.query import Query
from medrounds.jobs import slots
from medrounds.stories import feedback, sharing
from medrounds.stories.offers import offers
from medrounds.stories.story import Stories
from tests.controls.harness import Control
from tests.support import settled


class CreateStory(Control):
    name = "present.create"

    def arrange(self):
        self.title = self.unique("story")
        return f"/present?story={Stories(self.bob).create(self.unique('story')).id}"

    def aim(self):
        self.button("New story").click()
        self.page.get_by_label("Title of the new story").fill(self.title)
        return self.button("Create the story")

    def promised(self):
        return [self.title]

    def stored(self):
        return [each.title for each in Stories(self.bob).all()]


class OnStory(Control):
    """A story of three pairs. In a hurry, another is chosen and the click does not wait for it."""

    task, view, refused_after_select = "qa", "cases", True

    def new_story(self):
        story = Stories(self.bob).create(self.unique("story"))
        for pair in ("s1", "s2", "s3"):
            story.pin(self.bobs, pair)
        return story

    def arrange(self):
        self.story, self.other = self.new_story(), self.new_story()
        self.pairs = {each.id: ["s1", "s2", "s3"] for each in (self.story, self.other)}
        return self.address("present", story=self.story.id, view=self.view)

    def select(self):
        self.pick("Story", self.other.title)
        self.story, self.other = self.other, self.story

    def both(self):
        ids = self.story.id, self.other.id
        return [each for each in Stories(self.bob).all() if each.id in ids]

    def changed(self, what):
        """For each of the two stories' cases, `what` says of it, unless that is false."""
        found = [(s.id, case.item, what(case)) for s in self.both() for case in s.cases()]
        return [each for each in found if each[2]]

    def reordered(self):
        found = [(each.id, [case.item for case in each.cases()]) for each in self.both()]
        return [(key, items) for key, items in found if items != self.pairs[key]]


class AfterItFollows(OnStory):
    """For text that is typed, or a box that is ticked: sooner, they go with the earlier story."""

    refused_after_select = False

    def select(self):
        super().select()
        settled(self.page)


class Typed(AfterItFollows):
    refused_meanwhile = True

    def press(self, target, twice):
        for _ in range(1 + twice):
            self.page.keyboard.press("Control+Enter")


class Rename(Typed):
    name = "present.rename"

    def aim(self):
        self.button("Story options").click()
        (box := self.page.get_by_label("Title of the story")).fill(f"New {self.story.id}")
        return box

    def press(self, target, twice):
        for _ in range(1 + twice):
            self.page.keyboard.press("Enter")

    def promised(self):
        return [(self.story.id, f"New {self.story.id}")]

    def stored(self):
        return [(each.id, each.title) for each in self.both() if each.title.startswith("New")]

    def meanwhile(self):
        self.story.rename("Bob's title")


class Note(Typed):
    name = "present.note"

    def aim(self):
        (box := self.page.get_by_label("Note, shown with").nth(1)).fill("Look twice.")
        return box

    def promised(self):
        return [(self.story.id, "s2", "Look twice.")]

    def stored(self):
        return self.changed(lambda case: case.note)

    def meanwhile(self):
        self.story.update(self.story.stamps()[1], note="Bob's note")


class AskFirst(AfterItFollows):
    name = "present.ask_first"

    def aim(self):
        return self.page.get_by_role("radio", name="Show at once").nth(1)

    def promised(self):
        return [(self.story.id, "s2", True)]

    def stored(self):
        return self.changed(lambda case: not case.asks_first)

    def meanwhile(self):
        self.story.move(self.story.stamps()[1], 0)


class Move(OnStory):
    name, refused_meanwhile = "present.move", True

    def aim(self):
        return self.button("Down").first

    def promised(self):
        return [(self.story.id, ["s2", "s1", "s3"])]

    def stored(self):
        return self.reordered()

    def meanwhile(self):
        self.story.move(self.story.stamps()[2], 0)


class Unpin(OnStory):
    name = "present.unpin"

    def aim(self):
        return self.button("Unpin").first

    def promised(self):
        return [(self.story.id, "s1")]

    def stored(self):
        kept = [(story, item) for story, item, _ in self.changed(lambda _: True)]
        return [
            (key, pair)
            for key, own in self.pairs.items()
            for pair in own
            if (key, pair) not in kept
        ]

    def meanwhile(self):
        self.story.move(self.story.stamps()[2], 0)


class Update(OnStory):
    name = "present.update"

    def arrange(self):
        address = super().arrange()
        self.stamps = self.story.stamps() + self.other.stamps()
        return address

    def aim(self):
        return self.page.get_by_role("button", name="Update the labels").first

    def promised(self):
        return [(self.story.id, "s1", True)]

    def stored(self):
        return self.changed(lambda case: case.stamp not in self.stamps)

    def meanwhile(self):
        self.story.move(self.story.stamps()[2], 0)


class Delete(AfterItFollows):
    name, refused_meanwhile = "present.delete", True

    def aim(self):
        self.button("Story options").click()
        self.page.get_by_text("I want to delete this story").click()
        settled(self.page)
        return self.button("Delete the story")

    def promised(self):
        return [self.story.id]

    def stored(self):
        return sorted(self.pairs.keys() - {each.id for each in self.both()})

    def meanwhile(self):
        self.story.pin(self.bobs, "s4")


class PinOffer(OnStory):
    name, view, refused_meanwhile = "present.pin", "add", True

    def aim(self):
        self.offer = offers(self.bobs)[0]
        return self.page.locator("[class*=st-key-act-present-pin] button").first

    def promised(self):
        return [(self.story.id, self.offer.subject, "typical")]

    def stored(self):
        return self.changed(lambda case: case.standing)

    def meanwhile(self):
        self.story.pin(self.bobs, self.offer)


class Link(AfterItFollows):
    name, view = "present.link", "share"

    def aim(self):
        self.page.get_by_text("I have read every case").click()
        settled(self.page)
        return self.page.get_by_role("button", name="Create a read-only link")

    def promised(self):
        return [("story link", self.story.id, 3)]

    def stored(self):
        return [(what, said["story"], said["cases"]) for what, said in self.on_record("story link")]

    def meanwhile(self):
        self.story.pin(self.bobs, "s4")  # Ann has not read it, so it must not leave.


class Withdraw(OnStory):
    name, view, refused_meanwhile = "present.withdraw", "share", True

    def new_story(self):
        story = super().new_story()
        for days in (1, 30):
            story.edition().link(days)
        return story

    def aim(self):
        return self.button("Withdraw the link").first

    def promised(self):
        return [self.story.id]

    def stored(self):
        return [said["story"] for _, said in self.on_record("story link withdrawn")]

    def meanwhile(self):
        sharing.revoke(self.story, sharing.links(self.story)[0].id)
        self.story.edition().link()


class PinPatient(Control):
    """In a hurry, ↓ goes to the next patient and Pin is pressed at once."""

    name, task = "pin.pin", "patients"

    def arrange(self):
        self.story = Stories(self.bob).create(self.unique("story"))
        self.at = 0
        return self.address("patients")

    def select(self):
        self.page.keyboard.press("ArrowDown")
        self.at = 1

    def aim(self):
        self.page.get_by_role("button", name="Pin to a story").click()
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_label("Note, shown with").fill(self.story.title)
        return dialog.get_by_role("button", name="Pin", exact=True)

    def promised(self):
        patient = self.subject_at(self.at)
        assert patient in self.page.get_by_role("dialog").inner_text()
        return [(patient, self.story.title)]

    def subject_at(self, place):
        return self.dataset.patients()["patient"].iloc[place]

    def stored(self):
        cases = [case for each in Stories(self.bob).all() for case in each.cases()]
        return [(case.subject, case.note) for case in cases if case.task == self.task]

    def meanwhile(self):
        self.story.pin(self.bobs, self.subject_at(2))


class PinPair(PinPatient):
    task = "qa"

    def arrange(self):
        super().arrange()
        return self.address("qa", queue="all")

    def promised(self):
        item = self.subject_at(self.at)
        assert self.dataset.texts(item)[0][:20] in self.page.get_by_role("dialog").inner_text()
        return [(item, self.story.title)]

    def subject_at(self, place):
        return self.dataset.items()["id"].iloc[place]


class OnReply(Control):
    """Two replies wait, so a second click would find the next one under the pointer."""

    task, refused_meanwhile = "qa", True

    def arrange(self):
        self.story = Stories(self.bob).create(self.unique("story"))
        self.items = [self.bobs.add_pair(self.unique("问"), "答") for _ in range(2)]
        for item in self.items:
            self.answer(self.story.pin(self.bobs, item).stamp, "match", 1)
        self.replies = [each.id for each in feedback.waiting(self.bobs)]
        return self.address("review", view="feedback")

    def answer(self, stamp, given, revision):
        state = {"answers": {0: given}, "revision": revision, "is_revealed": False}
        feedback.give(self.story, feedback.Reply(id="a" * 8, case=stamp, **state))

    def meanwhile(self):
        self.answer(self.story.stamps()[0], "no_match", 2)

    def tidy(self):
        for each in feedback.waiting(self.bobs):
            feedback.close(self.bobs, each.id)


class Adopt(OnReply):
    name = "feedback.adopt"

    def aim(self):
        return self.button("Make it my ruling").first

    def promised(self):
        return [(self.items[0], "match", "match")]


class CloseReply(OnReply):
    name = "feedback.close"

    def aim(self):
        return self.button("Done with this").first

    def promised(self):
        return self.replies[:1]

    def stored(self):
        return sorted({*self.replies} - {each.id for each in feedback.waiting(self.bobs)})


class MakeSampleStory(Control):
    name = "present.sample"

    def arrange(self):
        return "/present"

    def aim(self):
        return self.button("Make it now")

    def promised(self):
        return [SampleStory(on_server=True)]

    def stored(self):
        return list(SampleStory.latest(self.bob) or [])[:1]

    def tidy(self):
        slots.discard(self.bob, SampleStory.slot(self.bob))


class SearchPacs(Control):
    name, job = "pacs.search", PacsSearch

    def arrange(self):
        self.new = self.unique("ward")
        return "/data?view=pacs"

    def aim(self):
        self.page.get_by_label("Patients’ ids").fill("P17")
        self.page.get_by_role("textbox", name="Name of the data set").fill(self.new)
        return self.button("Search the PACS")

    def promised(self):
        return [self.new]

    def stored(self):
        return [latest[0].name] if (latest := self.job.latest(self.ann)) else []

    def meanwhile(self):
        PacsSearch(name="bobs", query=Query(patients=["P18"])).start(self.bob)

    def tidy(self):
        for person, job in itertools.product((self.ann, self.bob), (PacsSearch, Import)):
            slots.discard(person, job.slot(person))


class FetchFromPacs(SearchPacs):
    name, job = "pacs.fetch", Import

    def aim(self):
        super().aim().click()
        (fetch := self.page.get_by_role("button", name="Fetch 1 image")).wait_for()
        settled(self.page)
        return fetch
