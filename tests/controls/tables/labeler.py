"""The labeler, in a work queue, and the one undo."""

from playwright.sync_api import expect

from medrounds.labelling import Decision
from tests.controls.harness import Control
from tests.support import settled


class InQueue(Control):
    task = "qa"

    def arrange(self):
        answered = self.dataset.own_answers("match")
        skipped = set(self.dataset.notes.open()["item"])
        items = [each for each in self.bobs.items()["id"] if each not in {*answered, *skipped}]
        self.queue = self.bobs.queues.create(self.unique("queue"), "match", items[:20], overlap=0)
        return f"/work?queue={self.queue.id}"

    @property
    def shown(self):
        return self.page.locator(".row").get_attribute("data-id")

    def key(self, name):
        return self.page.locator(".toolbar button").filter(has_text=name).first

    def meanwhile(self):
        self.bobs.judge(self.shown, "no_match")

    def tidy(self):
        self.bobs.queues.set_open(self.queue, False)


class Answer(InQueue):
    name = "labeler.js:decide"

    def select(self):
        self.page.keyboard.press("s")

    def aim(self):
        return self.key("Match")

    def promised(self):
        return [(self.shown, "match", "match")]


class Skip(InQueue):
    name = "work_queue.js:send"

    def aim(self):
        return self.key("Skip")

    def promised(self):
        return [(self.shown, "skip")]

    def stored(self):
        return list(self.dataset.notes.open()[["item", "kind"]].itertuples(index=False, name=None))


class BringBack(InQueue):
    name = "work.bring_back"

    def arrange(self):
        address = super().arrange()
        self.dataset.notes.add(item := self.dataset.queues.claim(self.queue)[0], "match", "skip")
        self.skips = [*getattr(self, "skips", []), item]
        return address

    def aim(self):
        return self.button("Bring back what I skipped")

    def promised(self):
        return self.skips[-1:]

    def stored(self):
        still_skipped = self.dataset.notes.open()["item"].tolist()
        return [item for item in dict.fromkeys(self.skips) if item not in still_skipped]

    def tidy(self):
        self.dataset.judge(self.skips[-1], "match")  # So that the next queue leaves it out.
        super().tidy()


class UndoFromHistory(Control):
    """Not the latest action, but the one before it."""

    name, task, refused_meanwhile = "history.js:undo", "qa", True

    def arrange(self):
        self.aliases = [self.unique("alias") for _ in range(2)]
        for alias in self.aliases:
            self.dataset.record([Decision("", f"synonym:{alias}", "感冒")])
        return "/team?view=record"

    def aim(self):
        self.button("My history").click()
        entry = self.page.locator(".history li").filter(has_text=self.aliases[0])
        return entry.get_by_role("button", name="Undo")

    def promised(self):
        return [("", f"synonym:{self.aliases[0]}", None)]

    def meanwhile(self):
        self.bobs.record([Decision("", f"synonym:{self.aliases[0]}", "高血压")])


class UndoInQueue(InQueue):
    """The undone item comes back on screen, also after a reload, so the correction lands on it."""

    name = "history.js:undo"

    def aim(self):
        self.item = self.shown
        self.page.keyboard.press("1")
        settled(self.page)
        self.page.reload()
        expect(self.page.locator(".row")).not_to_have_attribute("data-id", self.item)
        settled(self.page)
        return self.key("Undo")

    def press(self, target, twice):
        super().press(target, twice)
        expect(self.page.locator(".row")).to_have_attribute("data-id", self.item)

    def promised(self):
        return [(self.item, "match", None)]

    def stored(self):
        return [event for event in super().stored() if event[2] is None]
