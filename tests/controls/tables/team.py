"""The Team page."""

from playwright.sync_api import expect

from tests.controls.harness import Control
from tests.support import settled


class AddPerson(Control):
    name = "team.add_person"

    def arrange(self):
        self.person = self.unique("person")
        return "/team?view=accounts"

    def aim(self):
        self.page.get_by_label("Name of a new person").fill(self.person)
        return self.button("Add and invite")

    def promised(self):
        return [("account created", {"of": self.person, "admin": False})]

    def stored(self):
        return self.on_record("account created")

    def tidy(self):
        expect(self.page.get_by_text(f"Send {self.person} this link")).to_be_visible()


class OnAccount(Control):
    """In a hurry, another account is chosen and its button pressed before the page has followed."""

    refused_after_select = True
    label: str

    def arrange(self):
        self.person, self.other = self.unique("person"), self.unique("person")
        for name in (self.person, self.other):
            self.bob.people.add(name)
        self.is_chosen = False
        return "/team?view=accounts"

    def choose(self):
        if not self.is_chosen:
            self.pick("Account", self.person)
            settled(self.page)
        self.is_chosen = True

    def select(self):
        self.choose()
        self.pick("Account", self.other)
        self.person = self.other

    def aim(self):
        self.choose()
        return self.button(self.label)

    def stored(self):
        return self.on_record(self.promised()[0][0])


class Invite(OnAccount):
    name, label = "team.invite", "New invitation"

    def promised(self):
        return [("invitation", {"of": self.person})]


class SignOut(OnAccount):
    name, label = "team.sign_out", "Sign out everywhere"

    def promised(self):
        return [("sessions revoked", {"of": self.person})]


class Disable(OnAccount):
    name, label, refused_meanwhile = "team.disable", "Disable", True

    def promised(self):
        return [("account disabled", {"of": self.person})]

    def stored(self):
        return self.on_record("account disabled", "account enabled")

    def meanwhile(self):
        self.bob.people.set_disabled(self.person, True)


class MakeAdministrator(OnAccount):
    name, label, refused_meanwhile = "team.set_admin", "Make administrator", True

    def promised(self):
        return [("administrator set", {"of": self.person, "admin": True})]

    def meanwhile(self):
        self.bob.people.set_admin(self.person, True)


class Email(OnAccount):
    name, label, refused_meanwhile = "team.email", "Save", True
    refused_after_select = False

    def select(self):
        super().select()
        settled(self.page)  # Text that is typed sooner goes with the form that it was typed into.

    def aim(self):
        self.choose()
        self.page.get_by_label("Their email").fill(f"{self.person}@example.org")
        return super().aim()

    def promised(self):
        return [("email set", {"of": self.person, "email": f"{self.person}@example.org"})]

    def meanwhile(self):
        self.bob.people.set_email(self.person, f"new-{self.person}@example.org")


class SetRole(Control):
    name, refused_meanwhile = "team.role", True

    def arrange(self):
        self.bob.people.add(person := self.unique("person"))
        self.person = person
        return self.address("team", view="roles")

    def aim(self):
        return self.page.get_by_role("radio", name="Annotator").last

    def promised(self):
        return [("role set", {"of": self.person, "role": "annotator"})]

    def stored(self):
        return self.on_record("role set")

    def meanwhile(self):
        self.bobs.members.set_role(self.person, "reviewer")


class GiveUpOwnRole(Control):
    """An administrator has no role to give up, so this one is tried as an owner of the data set."""

    name = "team.own_role"

    def arrange(self):
        self.bob.people.set_admin("ann", False)
        self.bobs.members.set_role("ann", "owner")
        return self.address("team", view="roles")

    def aim(self):
        self.button("Change my own role").click()
        self.page.get_by_test_id("stPopoverBody").get_by_role(
            "radio", name="Viewer", exact=True
        ).click()
        return self.button("Yes, change it")

    def promised(self):
        return [("role set", {"of": "ann", "role": "viewer"})]

    def stored(self):
        entries = self.bob.people.record().query("person == 'ann' and action == 'role set'")
        return list(zip(entries["action"], entries["detail"], strict=True))

    def tidy(self):
        self.bob.people.set_admin("ann", True)


class OnQueues(Control):
    task = "qa"

    def new_queue(self):
        return self.bobs.queues.create(self.unique("queue"), "match", self.bobs.items()["id"][:20])

    def tidy(self):
        for queue in self.bobs.queues.all():
            if queue.is_open:
                self.bobs.queues.set_open(queue, False)


class StartQueue(OnQueues):
    name, refused_meanwhile = "team.start_queue", True

    def arrange(self):
        self.queue = self.unique("queue")
        return self.address("team", view="queues")

    def aim(self):
        self.page.get_by_label("Name of a new queue").fill(self.queue)
        return self.button("Start the queue")

    def promised(self):
        return [("queue created", {"queue": self.queue})]

    def stored(self):
        return self.on_record("queue created")

    def meanwhile(self):
        self.new_queue()


class CloseQueue(OnQueues):
    name, refused_meanwhile = "team.close_queue", True

    def arrange(self):
        self.queue = self.new_queue()
        return self.address("team", view="queues")

    def aim(self):
        return self.button("Close")

    def promised(self):
        return [("queue closed", {"queue": self.queue.name})]

    def stored(self):
        return self.on_record("queue closed", "queue opened")

    def meanwhile(self):
        self.bobs.queues.set_open(self.queue, False)


class Guidelines(CloseQueue):
    name, refused_meanwhile = "team.guidelines", True

    def meanwhile(self):
        self.bobs.queues.set_guidelines(self.queue.name, "Bob was first.")

    def aim(self):
        self.button("Guidelines").first.click()
        self.page.get_by_label("Shown beside the labeler").fill("Be careful.")
        return self.button("Save")

    def promised(self):
        return [(self.queue.name, "Be careful.")]

    def stored(self):
        return [(each.name, each.guidelines) for each in self.bobs.queues.all() if each.guidelines]
