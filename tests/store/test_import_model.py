"""Through any imports, exports and undoing, a person's label stays on the text that they saw."""

import itertools
from collections import Counter
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from core.common.progress import silent
from medrounds import UserError
from medrounds.data.importing.conflicts import ConflictError
from medrounds.jobs.runs import Runs

pytestmark = pytest.mark.usefixtures("both_databases")

PEOPLE = st.sampled_from("ab")
JUDGEMENTS = st.sampled_from(["match", "no_match"])
ROWS = st.tuples(st.sampled_from("uvwxy"), st.sampled_from(["1", "0", ""]))
FILES = st.dictionaries(st.sampled_from("123"), ROWS, min_size=1)
CHOICES = st.sampled_from([{}, {"add": True}, {"replace": True}])
WORDS = {"1": "match", "0": "no_match", "": None}


def test_a_label_stays_with_what_was_judged(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(Runs, "start", lambda *_, **__: None)
    numbers, seen = itertools.count(), Counter()
    for name in "ab":
        workspace.people.add(name)

    class Machine(RuleBasedStateMachine):
        """`judged` has each (person, answer's text, judgement) that was ever given."""

        def __init__(self):
            super().__init__()
            self.name, self.judged, self.earlier, self.exports = str(next(numbers)), set(), [], []
            self.dataset = self.bring(self.written({"1": ("u", "1"), "2": ("v", "0")}))
            for who in "ab":
                self.dataset.members.set_role(who, "annotator")
            self.people = {who: workspace.acting_as(who).dataset(self.name) for who in "ab"}

        def written(self, rows):
            lines = [f"{key},q,{text},{label}," for key, (text, label) in rows.items()]
            path = tmp_path / "pairs.csv"
            path.write_text("\n".join(["id,question,answer,label,hard_negative", *lines]))
            return path

        def bring(self, path, **choice):
            return workspace.import_dataset("qa", path, name=self.name, progress=silent, **choice)

        def imported(self):
            """By id, each item's text and its imported label."""
            events = self.dataset.history().query("lane == 'import'")
            labels = dict(zip(events["item"], events["value"], strict=True))
            items = self.dataset.items("id", "answer").to_numpy()
            return {key: (text, labels.get(key)) for key, text in items}

        def votes(self):
            texts = dict(self.dataset.items("id", "answer").to_numpy())
            return {
                (who, key, texts[key], value)
                for who, own in self.people.items()
                for key, value in own.own_answers("match").items()
            }

        def import_again(self, path, choice):
            """Returns the imported state before and after."""
            before, votes, count = self.imported(), self.votes(), len(workspace.imports(self.name))
            try:
                self.bring(path, **choice)
            except ConflictError:
                seen["asked"] += 1
                assert not choice and self.imported() == before
            after = self.imported()
            if len(workspace.imports(self.name)) > count:
                self.earlier.append(before)
            else:
                assert after == before
            if "replace" not in choice:
                assert votes <= self.votes()
                for key, (text, label) in before.items():
                    assert after[key][0] == text and label in (None, after[key][1])
            assert {vote for vote in votes if after[vote[1]][0] == vote[2]} <= self.votes()
            seen["replaced"] += any(after[key][0] != text for key, (text, _) in before.items())
            seen["renamed"] += any("~" in key for key in after.keys() - before.keys())
            return before, after

        @rule(who=PEOPLE, judgement=JUDGEMENTS, data=st.data())
        def judge(self, who, judgement, data):
            key, (text, _) = data.draw(st.sampled_from(sorted(self.imported().items())))
            self.people[who].judge(key, judgement)
            self.judged.add((who, text, judgement))

        @rule(who=PEOPLE)
        def undo_a_decision(self, who):
            with suppress(UserError):
                self.people[who].undo()

        @rule(who=PEOPLE)
        def undo_a_person(self, who):
            with suppress(UserError):
                self.dataset.review.undo_person(who, datetime(2000, 1, 1))
            assert self.people[who].own_answers("match") == {}

        @rule(rows=FILES, choice=CHOICES)
        def import_a_file(self, rows, choice):
            _, after = self.import_again(self.written(rows), choice)
            if choice:
                texts = Counter(text for text, _ in after.values())
                assert Counter(text for text, _ in rows.values()) <= texts
            if "replace" in choice and not self.judged:
                said = Counter((text, WORDS[label]) for text, label in rows.values())
                assert said <= Counter(after.values())

        @rule(choice=CHOICES)
        def export_and_import(self, choice):
            self.exports.append(self.dataset.export(tmp_path / f"{next(numbers)}.csv"))
            before, after = self.import_again(self.exports[-1], choice)
            assert after == before
            seen["exported votes"] += bool(self.votes())

        @precondition(lambda self: self.exports)
        @rule(choice=CHOICES, data=st.data())
        def import_an_old_export(self, choice, data):
            at = data.draw(st.integers(0, len(self.exports) - 1))
            self.import_again(self.exports[at], choice)

        @precondition(lambda self: self.earlier)
        @rule()
        def undo_an_import(self):
            workspace.undo_import(self.name, progress=silent)
            assert self.imported() == self.earlier.pop()
            seen["undone"] += 1

        @invariant()
        def every_vote_is_on_a_text_that_its_author_judged(self):
            votes = self.votes()
            assert {(who, text, value) for who, _, text, value in votes} <= self.judged
            shown = self.dataset.items("id").join(self.dataset.answers("match"))
            assert set(shown["id"][shown["source"] == "votes"]) == {vote[1] for vote in votes}

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=18))
    assert set(+seen) == {"asked", "replaced", "renamed", "exported votes", "undone"}
