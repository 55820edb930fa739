"""The Entities page."""

import tempfile
from pathlib import Path

from core.multiexpan import questions as asked
from core.multiexpan.vectors import BLOCK
from tests.controls.harness import Control
from tests.end_to_end.test_workbench import select_text
from tests.support import cancel_waiting_runs, settled


class OnClass(Control):
    """A new class each time, whose key is the name of another."""

    view = "classes"

    def arrange(self):
        self.key = self.dataset.classes.create(name := self.unique("set"), ["e0", "e1", "e2"])
        self.dataset.classes.rename(self.key, title := self.unique("renamed"))
        self.title, self.other_name = title, name
        self.other = self.dataset.classes.create(name, ["e3"])
        self.asked = asked.CLASS.of(self.key)
        return self.address("entities", **{"view": self.view, "set": self.key} | self.prepare())

    def prepare(self):
        """Make what else the row needs, and return further parts of the address."""
        return {}

    def tidy(self):
        for found, _ in self.bobs.classes.walk():
            if found.key in (self.key, self.other):
                self.bobs.classes.archive(found.key)

    def typed(self, label, text=None):
        self.text = text or self.unique("typed")
        self.page.get_by_role("textbox", name=label).fill(self.text)

    def enter(self, label, text):
        self.page.get_by_role("combobox", name=label).fill(text)
        self.page.keyboard.press("Enter")
        settled(self.page)

    def new_term(self):
        return self.bobs.add_term(name := self.unique("term")), name


class ByValue(OnClass):
    """For a control that makes ids of its own: only the values are compared."""

    def stored(self):
        return [value for *_, value in super().stored()]


class Edit(OnClass):
    refused_meanwhile = True

    def meanwhile(self):
        self.bobs.classes.rename(self.key, self.unique("bobs"))


class Create(ByValue):
    name = "entities.create_class"

    def aim(self):
        self.typed("New class")
        return self.button("Create")

    def promised(self):
        return [self.text]


class Rename(Edit):
    name = "entities.rename"

    def aim(self):
        self.typed("This class's name")
        return self.button("Rename")

    def promised(self):
        return [("", asked.NAME.of(self.key), self.text)]


class Move(Edit):
    name = "entities.move"

    def aim(self):
        self.pick("Inside", self.other_name)
        return self.button("Move")

    def promised(self):
        return [("", asked.PARENT.of(self.key), self.other)]


class Link(Edit):
    name = "entities.link_classes"

    def aim(self):
        self.pick("Each other's hard negatives", self.other_name)
        self.page.keyboard.press("Escape")
        return self.button("Link")

    def promised(self):
        return [("", asked.RIVALS.of(self.key), [self.other])]


class MergeClasses(Edit):
    name = "entities.merge_classes"

    def aim(self):
        self.pick("Merge into", self.other_name)
        return self.button("Merge")

    def promised(self):
        return [
            ("", asked.RIVALS.of(self.other), []),
            ("", asked.ARCHIVED.of(self.key), True),
            *((entity, asked.CLASS.of(self.other), "member") for entity in ("e0", "e1", "e2")),
        ]


class Archive(Edit):
    name = "entities.archive"

    def aim(self):
        return self.button("Archive")

    def promised(self):
        return [("", asked.ARCHIVED.of(self.key), True)]


class SplitClass(Edit):
    name = "entities.split_class"

    def aim(self):
        self.page.get_by_test_id("stPopoverButton").filter(has_text="Split").click()
        self.typed("Name of the new class")
        return self.button("Split them off")

    def promised(self):
        return [
            ("", asked.NAME.of(self.text), self.text),
            ("", asked.RIVALS.of(self.text), [self.key]),
        ]

    def stored(self):
        return [event for event in super().stored() if not event[0]]


class Restore(OnClass):
    name = "entities.restore"

    def prepare(self):
        self.bobs.classes.archive(self.key)
        return {}

    def aim(self):
        self.pick("Archived", self.title)
        return self.button("Restore")

    def promised(self):
        return [("", asked.ARCHIVED.of(self.key), False)]


class SaveSet(ByValue):
    name, view = "entities.save_set", "expand"

    def prepare(self):
        return {"set": self.unique("new"), "seed": "e5"}

    def aim(self):
        self.typed("Save as a class")
        return self.button("Save")

    def promised(self):
        return [self.text, "member"]


class AddMember(OnClass):
    name = "entities.add_member"

    def aim(self):
        self.page.get_by_role("combobox", name="Add members").fill("edoxab")
        return self.page.get_by_role("option", name="edoxaban")

    def promised(self):
        return [("e5", self.asked, "member")]


class AddPhrase(ByValue):
    name = "entities.add_phrase"

    def aim(self):
        self.enter("Add members", text := self.unique("phrase"))
        self.text = text
        return self.button("Add as a member")

    def promised(self):
        return [self.text, "member"]


class AddTerm(AddPhrase):
    name = "entities.add_term"

    def aim(self):
        super().aim()
        return self.button("Add as a term only")

    def promised(self):
        return [self.text]


class RejectTerm(OnClass):
    name, view = "entities.reject_term", "documents"

    def aim(self):
        select_text(self.page, "warfarin")
        return self.button("Not a term")

    def promised(self):
        return [("e0", asked.IS_TERM, False)]

    def tidy(self):
        if "e0" in self.dataset.own_answers(asked.IS_TERM):
            self.dataset.undo()
        super().tidy()


class ReplaceTerm(RejectTerm):
    name = "entities.replace_term"

    def aim(self):
        select_text(self.page, "of warfarin")
        return self.button("Replace “warfarin”")

    def promised(self):
        return ["of warfarin", False]

    def stored(self):
        return [value for _, question, value in super().stored() if question not in asked.CLASS]


class CorrectEdges(ByValue):
    name, view = "entities.correct_edges", "entity"

    def prepare(self):
        entity, self.wrong = self.new_term()
        return {"entity": entity}

    def aim(self):
        self.page.get_by_test_id("stPopoverButton").filter(has_text="Correct its edges").click()
        self.typed("The right phrase")
        return self.button(f"Replace “{self.wrong}”")

    def promised(self):
        return [self.text, False]


class MergeNames(OnClass):
    name, view, refused_meanwhile = "entities.merge_names", "synonyms", True

    def prepare(self):
        (self.source, self.source_name), (self.target, self.target_name) = (
            self.new_term(),
            self.new_term(),
        )
        return {}

    def aim(self):
        self.enter("One name", self.target_name)
        self.enter("Another name", self.source_name)
        return self.button(f"Keep “{self.target_name}”")

    def promised(self):
        return [("", asked.SAME_AS.of((self.source, self.target)), True)]

    def meanwhile(self):
        self.bobs.merge_entities(self.target, self.source)


class Separate(OnClass):
    name, view = "entities.separate", "entity"

    def prepare(self):
        (self.source, self.source_name), (self.target, _) = self.new_term(), self.new_term()
        self.bobs.merge_entities(self.source, self.target)
        return {"entity": self.target}

    def aim(self):
        return self.button(f"Separate “{self.source_name}”")

    def promised(self):
        return [("", asked.SAME_AS.of((self.source, self.target)), False)]


class SplitSense(OnClass):
    name, view = "entities.split_sense", "senses"

    def prepare(self):
        self.entity = f"e{10 + len(self.dataset.lookup().corpus.senses)}"
        return {"senses": self.entity}

    def aim(self):
        self.typed("Name of the second sense")
        return self.page.get_by_role("button", name="Split off")

    def promised(self):
        return [(self.entity, self.text)]

    def stored(self):
        senses = (value for _, question, value in super().stored() if question in asked.SENSE)
        return [(sense["of"], sense["name"]) for sense in senses]


class Lasso(OnClass):
    name, view = "entities.lasso", "map"

    def aim(self):
        box = self.page.locator(".js-plotly-plot .nsewdrag").bounding_box()
        self.page.mouse.move(box["x"] + 5, box["y"] + 5)
        self.page.mouse.down()
        for across, down in [(0.3, 0.02), (0.3, 0.98), (0.01, 0.98)]:
            self.page.mouse.move(
                box["x"] + across * box["width"], box["y"] + down * box["height"], steps=3
            )
        self.page.mouse.up()
        self.count = int(self.page.get_by_text("selected:").inner_text().split()[0])
        settled(self.page)
        return self.button("Does not belong")

    def promised(self):
        return [(self.asked, "not_member")] * self.count

    def stored(self):
        return [event[1:] for event in super().stored()]


class WithCodes(OnClass):
    def code_table(self):
        (path := Path(tempfile.mkdtemp()) / "codes.csv").write_text("code,name\nB01,warfarin")
        return path


class TypeCode(WithCodes):
    name, view, refused_meanwhile = "entities.type_code", "entity", True

    def prepare(self):
        self.bobs.codes.add(self.code_table(), "ATC")
        self.entity, _ = self.new_term()
        return {"entity": self.entity}

    def aim(self):
        self.page.get_by_test_id("stPopoverButton").filter(has_text="Codes").click()
        self.typed("Its code in ATC", "B01")
        form = self.page.get_by_test_id("stForm").filter(has_text="Its code in ATC")
        return form.get_by_role("button", name="Link")

    def promised(self):
        return [(self.entity, asked.CODE.of("ATC"), "B01")]

    def meanwhile(self):
        self.bobs.codes.link(self.entity, None, "ATC")


class AddCodes(WithCodes):
    name, view = "entities.add_codes", "codes"

    def aim(self):
        for popover in (
            self.page.get_by_test_id("stPopoverButton").filter(has_text="Add a code").all()
        ):
            popover.click()
        self.page.locator("input[type=file]").set_input_files(self.code_table())
        self.typed("Its name")
        settled(self.page)
        return self.button("Add the table")

    def promised(self):
        return [asked.CODE_TABLE.of(self.text)]

    def stored(self):
        return [question for _, question, _ in super().stored()]


class Retrain(OnClass):
    name, refused_meanwhile = "entities.retrain", True

    def aim(self):
        return self.button("Retrain")

    def promised(self):
        return [("train", True)]

    def stored(self):
        return [(run.kind, run.settings["quick"]) for run in self.dataset.runs.all()[::-1]]

    def meanwhile(self):
        self.bobs.runs.start("train")


class ReadNames(Retrain):
    name = "entities.prepare"

    def arrange(self):
        path = Path(tempfile.mkdtemp()) / "terms.txt"
        path.write_text("\n".join(f"term {at}" for at in range(BLOCK + 1)))
        self.bobs = self.bob.import_dataset("entities", path, name=self.unique("many"))
        self.dataset = self.ann.dataset(self.bobs.name)
        cancel_waiting_runs(self.bob)
        return self.address("entities")

    def aim(self):
        return self.button("Read them now")

    def promised(self):
        return [("prepare", False)]

    def meanwhile(self):
        self.bobs.runs.start("prepare")

    def tidy(self):
        """It made no class."""
