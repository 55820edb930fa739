"""Making a corpus, and using its classes in another data set."""

from medrounds import joining
from medrounds.background.kinds import Corpus
from tests.controls.harness import Control
from tests.support import settled


class WithClass(Control):
    task = "qa"

    def arrange(self):
        self.source = self.bob.dataset("sample-entities")
        self.key = self.source.classes.create(self.unique("class"), ["warfarin"])
        self.question = f"vocabulary:{self.source.id}:{self.key}"
        return f"/entities?dataset={self.source.id}&view=classes&set={self.key}"

    def open(self):
        self.button("Use in QA or patients").click()

    def stored(self):
        return [
            (question, value and value["members"])
            for _, question, value in super().stored()
            if question == self.question
        ]

    def tidy(self):
        if self.question in self.bobs.facts():
            joining.withdraw_class(self.bobs, self.question)
        self.source.classes.archive(self.key)


class UseClass(WithClass):
    name, refused_after_select = "joining.use_class", True

    def aim(self):
        self.open()
        self.pick("Use it in", self.dataset.name)
        settled(self.page)
        return self.button("Use the class")

    def promised(self):
        return [(self.question, 1)]


class WithdrawClass(WithClass):
    name, refused_meanwhile = "joining.withdraw_class", True

    def arrange(self):
        super().arrange()
        joining.use_class(self.source, self.key, self.bobs)
        self.source.judge(self.key, "heparin", "member")
        return self.address("qa", view="graph")

    def aim(self):
        self.button("Entities").click()
        return self.page.get_by_test_id("stPopoverBody").get_by_role("button", name=self.label)

    label = "Withdraw"

    def promised(self):
        return [(self.question, None)]

    def meanwhile(self):
        joining.withdraw_class(self.bobs, self.question)


class UpdateClass(WithdrawClass):
    name, label = "joining.update_class", "Update"

    def promised(self):
        return [(self.question, 2)]


class MakeCorpus(Control):
    name, task = "joining.make_corpus", "qa"

    def arrange(self):
        self.corpus = self.unique("corpus")
        return self.address("qa", view="graph")

    def aim(self):
        self.button("Entities").click()
        self.page.get_by_label("Name of the corpus").fill(self.corpus)
        return self.button("Make the corpus")

    def promised(self):
        return [self.corpus]

    def stored(self):
        latest = Corpus.latest(self.ann, str(self.dataset.id))
        return [latest[0].name] if latest else []

    def tidy(self):
        Corpus(key=str(self.dataset.id), name=self.corpus, texts="").cancel(self.ann)
        if made := self.bob.find_dataset(self.corpus):
            made.erase()
