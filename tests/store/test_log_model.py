"""Any sequence of work leaves the store agreeing with a model that keeps every answer in a list."""

import itertools
from collections import defaultdict
from contextlib import nullcontext

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from medrounds import UserError
from medrounds.labelling import Decision
from medrounds.store import schema

pytestmark = pytest.mark.usefixtures("both_databases")

PEOPLE = st.sampled_from("abc")
ITEMS = st.sampled_from("01")
CLASSES = st.sampled_from("xy")
VALUES = st.sampled_from(["member", "not_member", "hard_negative", None])


class Model:
    """`lanes[item, class, whose]` is a list of (value, author, request number)."""

    def __init__(self):
        self.lanes = defaultdict(list)
        self.requests = []  # (id, author, [(lane, before, after)])
        self.undone = set()

    def head(self, lane):
        return self.lanes[lane][-1][0] if self.lanes[lane] else None

    def write(self, request_id, author, changes):
        made = []
        for lane, value in changes:
            if self.head(lane) != value:
                made.append((lane, self.head(lane), value))
                self.lanes[lane].append((value, author, len(self.requests)))
        self.requests.append((request_id, author, made))

    def labels(self):
        found = {}
        for item, name in itertools.product("01", "xy"):
            votes = [vote for who in "abc" if (vote := self.head((item, name, who)))]
            majority = [vote for vote in votes if votes.count(vote) > len(votes) / 2]
            if ruling := self.head((item, name, "ruling")):
                found[item, name] = ruling
            elif majority:
                found[item, name] = majority[0]
            elif not votes and self.head((item, name, "import")):
                found[item, name] = "member"
        return found


def as_dict(labels):
    rows = zip(labels["item"], labels["question"], labels["value"], strict=True)
    return {
        (item, question.removeprefix("class:")): value
        for item, question, value in rows
        if question.startswith("class:") and item in "01"
    }


def test_the_log_agrees_with_its_model(workspace, write_corpus):
    classes = [{"id": "x", "members": list(range(6))}, {"id": "y", "members": [5]}]
    corpus, numbers, seen = write_corpus(classes=classes), itertools.count(), defaultdict(int)
    for name in "abc":
        workspace.people.add(name)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            name = f"drugs {next(numbers)}"
            self.dataset = workspace.import_dataset(
                "entities", corpus, name=name, progress=lambda *_: None
            )
            self.model, self.snapshots, self.times, self.people = Model(), [], [], {}
            for who in "abc":
                self.dataset.members.set_role(who, "reviewer")
                self.people[who] = workspace.acting_as(who).dataset(name)
            for place in as_dict(self.dataset.labels()):
                self.model.lanes[*place, "import"].append(("member", "file", -1))

        def note(self, kind, started, request_id, author, changes):
            seen[kind] += 1
            self.times.append(started)
            self.model.write(request_id, author, changes)

        @rule(who=PEOPLE, item=ITEMS, name=CLASSES, value=VALUES)
        def label(self, who, item, name, value):
            self.bulk_edit(who, {(item, name): value})

        @rule(who=PEOPLE, edits=st.dictionaries(st.tuples(ITEMS, CLASSES), VALUES, min_size=2))
        def bulk_edit(self, who, edits):
            started = schema.now()
            decisions = [
                Decision(item, f"class:{name}", value) for (item, name), value in edits.items()
            ]
            request = self.people[who].record(decisions)
            changes = [((*place, who), value) for place, value in edits.items()]
            self.note("edit", started, request, who, changes)

        @rule(who=PEOPLE, item=ITEMS, name=CLASSES, value=VALUES)
        def ruling(self, who, item, name, value):
            started = schema.now()
            request = self.people[who].review.rule([Decision(item, f"class:{name}", value)])
            self.note("ruling", started, request, who, [((item, name, "ruling"), value)])

        @rule(who=PEOPLE, names=st.permutations("xy"))
        def merge(self, who, names):
            (source, target), labels, started = names, self.model.labels(), schema.now()
            self.people[who].classes.restore(target)
            self.people[who].classes.merge(source, target)
            changes = []
            for item in "01":
                value, before = labels.get((item, source)), labels.get((item, target))
                joins = value == "member" != before
                if joins or (value and not before):
                    changes.append(((item, target, who), value))
                # A member that moves overrules whatever said otherwise.
                for whose in {*"abc", "ruling"} - {who} if joins else ():
                    if self.model.head(lane := (item, target, whose)) not in (None, "member"):
                        changes.append((lane, "member" if whose == "ruling" else None))
            self.note("merge", started, None, who, changes)
            assert self.dataset.classes.classes[source].archived

        def undoable(self):
            return [each for each in self.model.requests if each[0]]

        @precondition(undoable)
        @rule(data=st.data())
        def undo(self, data):
            request, who, made = data.draw(st.sampled_from(self.undoable()))
            is_stale = any(
                self.model.head(lane) not in (before, after) for lane, before, after in made
            )
            refused, started = is_stale or request in self.model.undone, schema.now()
            with pytest.raises(UserError) if refused else nullcontext():
                undoing = self.people[who].undo(request)
                self.model.undone.add(request)
                self.note(
                    "undo", started, undoing, who, [(lane, before) for lane, before, _ in made]
                )

        @precondition(undoable)
        @rule(data=st.data(), who=PEOPLE)
        def undo_as_a_reviewer(self, data, who):
            request, _, made = data.draw(st.sampled_from(self.undoable()))
            changes = [
                (lane, before) for lane, before, after in made if self.model.head(lane) == after
            ]
            refused, started = not changes or request in self.model.undone, schema.now()
            with pytest.raises(UserError) if refused else nullcontext():
                assert self.people[who].review.undo_change(request) == len(changes)
                self.model.undone.add(request)
                self.note("revert", started, None, who, changes)

        @precondition(lambda self: self.times)
        @rule(data=st.data(), whose=PEOPLE)
        def undo_a_person(self, data, whose):
            first, changes, started = (
                data.draw(st.integers(0, len(self.times) - 1)),
                [],
                schema.now(),
            )
            for lane, events in self.model.lanes.items():
                kept = [
                    value for value, by, at in events if at < first or whose not in (by, lane[2])
                ]
                changes.append((lane, kept[-1] if kept else None))
            try:
                self.dataset.review.undo_person(whose, self.times[first])
            except UserError:
                assert all(self.model.head(lane) == value for lane, value in changes)
            else:
                self.note("person", started, None, "owner", changes)

        @precondition(undoable)
        @rule(data=st.data())
        def resend(self, data):
            request, who, _ = data.draw(st.sampled_from(self.undoable()))
            self.people[who].record([Decision("0", "class:x", "member")], request_id=request)

        @rule()
        def snapshot(self):
            seen["snapshot"] += 1
            self.snapshots.append((self.dataset.runs.start("train"), self.model.labels()))

        @invariant()
        def labels_agree(self):
            assert as_dict(self.dataset.labels()) == (expected := self.model.labels())
            for name in "xy":
                kept_up = self.dataset.answers(f"class:{name}")["value"][:2].dropna()
                assert {(str(row), name): value for row, value in kept_up.items()} == {
                    place: value for place, value in expected.items() if place[1] == name
                }

        def teardown(self):
            for run, labels in self.snapshots:
                assert as_dict(run.job.snapshot.labels) == labels
            names = {f"user:{own.workspace.user.id}": who for who, own in self.people.items()}
            lanes = defaultdict(list)
            for event in self.dataset.history().itertuples():
                if event.item in ("0", "1") and event.question.startswith("class:"):
                    lanes[event.item, event.question[-1], names.get(event.lane, event.lane)].append(
                        event.value
                    )
            assert lanes == {
                lane: [value for value, *_ in events]
                for lane, events in self.model.lanes.items()
                if events
            }

    # Shrinking a failure would take many minutes.
    quick = settings(max_examples=25, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(Machine, settings=quick)
    assert set(seen) == {"edit", "ruling", "merge", "undo", "revert", "person", "snapshot"}
