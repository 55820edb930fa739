"""The Review page."""

from medrounds.labelling import Decision
from tests.controls.harness import Control
from tests.support import settled


class OnReview(Control):
    task = "qa"

    def fresh_items(self, count):
        """Pairs on which nobody has voted, from the end, since queues begin at the start."""
        voted = set(self.bobs.review.votes()["item"])
        return [each for each in self.bobs.items()["id"][::-1] if each not in voted][:count]


class Rule(OnReview):
    name, refused_meanwhile = "labeler.js:decide", True

    def arrange(self):
        for item in self.fresh_items(3):
            self.dataset.judge(item, "match")
            self.bobs.judge(item, "no_match")
        return self.address("review", view="disputes")

    def select(self):
        self.page.keyboard.press("ArrowDown")

    def aim(self):
        self.item = self.page.locator(".row").get_attribute("data-id")
        return self.page.locator(".toolbar .warn")

    def promised(self):
        return [(self.item, "match", "hard_negative")]

    def meanwhile(self):
        self.bobs.review.rule([Decision(self.item, "match", "match")])


class CloseNotes(OnReview):
    name = "review.close_notes"

    def arrange(self):
        self.bobs.notes.close(*self.bobs.notes.open()["id"])
        self.texts = [self.unique("note") for _ in range(2)]
        for text in self.texts:
            self.bobs.notes.add(self.bobs.items()["id"][0], "match", "comment", text)
        return self.address("review", view="notes")

    def aim(self):
        """The newest note is in the first row."""
        self.page.locator(".dvn-scroller").click(position={"x": 15, "y": 50})
        settled(self.page)
        return self.button("Close the selected")

    def promised(self):
        return self.texts[-1:]

    def stored(self):
        return sorted({*self.texts} - {*self.bobs.notes.open()["text"]})

    def meanwhile(self):
        self.bobs.notes.add(self.bobs.items()["id"][0], "match", "comment", "A newer one.")


class UndoBulkEdit(OnReview):
    name = "review.undo_change"

    def arrange(self):
        self.earlier, self.items = self.edit(), self.edit()
        return self.address("review", view="undo")

    def edit(self):
        items = self.fresh_items(2)
        self.bobs.record([Decision(item, "match", "hard_negative") for item in items])
        return items

    def aim(self):
        return self.button("Undo this change").first

    def promised(self):
        return [(item, "match", None) for item in self.items[::-1]]

    def meanwhile(self):
        self.edit()


class UndoPerson(OnReview):
    name = "review.undo_person"

    def arrange(self):
        self.bob.people.add(person := self.unique("person"))
        self.bobs.members.set_role(person, "annotator")
        self.person, [self.item] = person, self.fresh_items(1)
        self.workspace.acting_as(person).dataset(self.dataset.name).judge(
            self.item, "hard_negative"
        )
        return self.address("review", view="undo")

    def aim(self):
        self.pick("Whose", self.person)
        return self.button("Undo their work")

    def promised(self):
        return [(self.item, "match", None)]
