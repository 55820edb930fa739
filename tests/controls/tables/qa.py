"""The QA page: Ask, the pane's corrections, and the graph."""

from core.kkbert.graph import Triple
from core.kkbert.questions import SYNONYM, TRIPLE
from medrounds.labelling import Decision
from tests.controls.harness import Control
from tests.support import cancel_waiting_runs, settled


class OnQA(Control):
    task = "qa"

    def field(self, name):
        return self.page.get_by_role("textbox", name=name, exact=True)


class Asking(OnQA):
    def arrange(self):
        self.question = self.unique("痛风能喝啤酒吗")
        return self.address("qa", view="ask", ask=self.question)

    def stored(self):
        judged = [event for event in super().stored() if event[1] == "match"]
        return [(*self.dataset.texts(item), value) for item, _, value in judged]


class JudgeFoundAnswer(Asking):
    """Not the answer that the pane shows, but the third."""

    name = "qa.judge_found_answer"

    def aim(self):
        self.card = self.page.locator(".st-key-qa-answer-2")
        return self.card.get_by_role("button", name="No match", exact=True)

    def promised(self):
        return [(self.question, self.card.get_by_test_id("stText").inner_text(), "no_match")]


class JudgeOwnAnswer(Asking):
    """The answer is changed, and the button tapped before Python has heard of it."""

    name = "qa.judge_own_answer"

    def aim(self):
        self.field("Your own answer (optional)").fill("少喝")
        self.page.keyboard.press("Enter")
        settled(self.page)
        self.field("Your own answer (optional)").fill("不能喝")
        return self.button("Match")

    def promised(self):
        return [(self.question, "不能喝", "match")]

    def tidy(self):
        self.field("Your own answer (optional)").fill("")
        self.page.keyboard.press("Enter")
        settled(self.page)


class InPane(OnQA):
    def arrange(self):
        self.item = self.bobs.add_pair(self.unique("感冒吃什么"), "可以喝粥")
        return self.address("qa", view="pairs", item=self.item)

    def meanwhile(self):
        self.bobs.judge(self.item, "match")


class RejectTripleHere(InPane):
    name = "pair_view.js:correct"

    def aim(self):
        return self.button("Wrong here: 感冒 –宜吃→ 粥")

    def promised(self):
        return [(self.item, TRIPLE.of(Triple("感冒", "宜吃", "粥")), False)]


class AddKeyword(InPane):
    name = "qa.add_keyword"

    def aim(self):
        self.page.get_by_role("radio", name="Add knowledge").click()
        self.field("Keyword of this pair").fill("可以")
        return self.button("Add the keyword")

    def promised(self):
        return [(self.item, "keyword:answer:0:2", True)]

    def tidy(self):
        self.page.get_by_role("radio", name="Add knowledge").click()
        settled(self.page)


class AddTriple(OnQA):
    name = "qa.add_triple"

    def arrange(self):
        self.triple = Triple("感冒", "宜吃", self.unique("tail"))
        return self.address("qa", view="graph", list="add")

    def aim(self):
        for name, text in zip(("Head", "Relation", "Tail"), self.triple, strict=True):
            self.field(name).fill(text)
        return self.button("Add the triple")

    def promised(self):
        return [("", TRIPLE.of(self.triple), True)]


class AddSynonym(AddTriple):
    name = "qa.add_synonym"

    def aim(self):
        self.field("Synonym").fill(self.triple.tail)
        self.field("Standard name").fill("感冒")
        return self.button("Add the synonym")

    def promised(self):
        return [("", SYNONYM.of(self.triple.tail), "感冒")]


class Withdraw(OnQA):
    name, refused_meanwhile = "qa.withdraw", True

    def arrange(self):
        self.bobs.add_synonym(self.unique("older"), "感冒")
        self.bobs.add_synonym(alias := self.unique("alias"), "感冒")
        self.question = SYNONYM.of(alias)
        return self.address("qa", view="graph", list="edits")

    def aim(self):
        return self.button("Withdraw").first

    def promised(self):
        return [("", self.question, None)]

    def meanwhile(self):
        self.bobs.record([Decision("", self.question, "高血压")])


class TrainFirstModel(OnQA):
    name, refused_meanwhile = "qa.train", True

    def arrange(self):
        self.bobs.rollback()
        return self.address("qa", view="graph", list="add")

    def aim(self):
        return self.button("Train a model")

    def promised(self):
        return ["train"]

    def meanwhile(self):
        self.by_bob = self.bobs.runs.start("train").id

    def stored(self):
        return [
            run.kind for run in self.dataset.runs.active() if run.id != getattr(self, "by_bob", 0)
        ]

    def tidy(self):
        cancel_waiting_runs(self.bob)
        self.bobs.promote(1)
