"""The patient viewer. All its corrections go through one function, by these different ways."""

import itertools

from playwright.sync_api import expect

from core.medst.questions import text_name
from tests.controls.harness import Control

_patients = itertools.count(10, 2)
CURRENT = ".pane[data-role=current]"
NAME = "corrections.js:decide"


class InViewer(Control):
    """Each trial has a patient of its own, and `select` moves on to the next one."""

    task = "patients"

    def arrange(self):
        self.number = next(_patients)
        handle = self.dataset.lookup().handle(f"Phantom {self.number}")
        return self.address("patients", patient=handle, finding="nodule")

    def select(self):
        self.page.keyboard.press("ArrowDown")
        self.number += 1
        expect(self.page.locator(".header")).to_contain_text(f"Phantom {self.number}")

    @property
    def visit(self):
        return self.dataset.timeline(f"Phantom {self.number}")[-1]

    def meanwhile(self):
        self.bobs.judge(self.visit.main.id, "nodule", "uncertain")

    def tidy(self):
        self.key("Report").click()

    def key(self, label):
        return self.page.locator(".panels button").filter(has_text=label).first


class Finding(InViewer):
    name = NAME

    def aim(self):
        self.key("Findings").click()
        group = self.page.get_by_role("group", name="nodule", exact=True)
        return group.get_by_role("button", name="Uncertain")

    def promised(self):
        return [(self.visit.main.id, "finding:nodule", "uncertain")]


class Report(InViewer):
    name = NAME

    def select(self):
        self.key("Correct the text").click()
        self.page.get_by_label("Report text").fill("Meant for the patient before.")
        self.page.keyboard.press("Escape")
        super().select()

    def aim(self):
        self.key("Correct the text").click()
        self.page.get_by_label("Report text").fill(f"Report {self.number}.")
        return self.key("Save")

    def promised(self):
        return [(self.visit.main.id, "report", text_name(f"Report {self.number}."))]


class Verdict(InViewer):
    name = NAME

    def aim(self):
        self.page.locator(f"{CURRENT} .proposed").wait_for()
        return self.key("Map wrong")

    def promised(self):
        is_lateral = self.page.locator(f"{CURRENT}[data-view='1'] .proposed").count()
        image = self.visit.lateral if is_lateral else self.visit.frontal
        return [(image.id, "map:nodule", False)]

    def stored(self):
        verdicts = (each for each in super().stored() if each[1] == "map:nodule")
        return [(item, question, value and value["right"]) for item, question, value in verdicts]


class RemoveBox(InViewer):
    name = NAME

    def arrange(self):
        address = super().arrange()
        for number in (self.number, self.number + 1):
            item = self.dataset.timeline(f"Phantom {number}")[-1].main.id
            self.dataset.draw(item, "hernia", [20, 30, 20, 20], [120, 170, 20, 20])
        return address

    def aim(self):
        return self.page.locator(CURRENT).get_by_role("button", name="box: hernia").first

    def promised(self):
        return [(self.visit.main.id, "box:hernia", [[120, 170, 20, 20]])]


class View(InViewer):
    name = NAME

    def aim(self):
        self.image = self.visit.main
        self.page.locator(CURRENT).first.hover()
        return self.page.locator(f"{CURRENT} .wrong-view").first

    def promised(self):
        return [(self.image.id, "view", "lateral" if self.image.view == "frontal" else "frontal")]
