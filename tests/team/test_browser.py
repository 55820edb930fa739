"""A team's day in a real browser, with names and text that would be markup if they could."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from medrounds.tasks import TASKS
from pages.tasks import topics_of, view_of
from tests.support import cancel_waiting_runs, choose, eventually, serious_faults, settled
from tests.team.crowd import QuickServer
from tests.team.people import PASSWORD, QUESTION, cookie_for, held, join, vote

# The image is on the test's own server, where asking for it is noticed.
MARKUP = "=1+1 **b** $x$ ![i](/drawn) <img src=/drawn> :red[r]"
MARKED_UP = "strong:text-is('b'), .katex, img[src*=drawn], .stMarkdownColoredText:text-is('r')"


@pytest.fixture
def drugs(workspace, write_corpus):
    entities = [{"id": at, "name": f"{MARKUP} {at}"} for at in range(6)]
    dataset = workspace.import_dataset("entities", write_corpus(entities=entities), name=MARKUP)
    dataset.classes.create(MARKUP, key="c")
    cancel_waiting_runs(workspace)
    return dataset


@pytest.fixture
def server(drugs):
    with QuickServer(drugs.workspace.folder, log_details=True) as started:
        yield started
    assert "Traceback" not in started.output, started.output


@pytest.fixture
def visit(browser, server, workspace):
    @contextmanager
    def open_page(address, name=None):
        context, faults = browser.new_context(base_url=server.url), []
        context.set_default_timeout(60_000)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on(
            "request", lambda request: "/drawn" in request.url and faults.append(request.url)
        )
        context.add_cookies([cookie_for(workspace, name)] if name else [])
        page = context.new_page()
        page.goto(address)
        yield page
        assert not faults and page.locator(MARKED_UP).count() == 0
        context.close()

    return open_page


def click(target):
    """On a Streamlit page that has stopped changing, and until it has again."""
    settled(target.page)
    target.click()
    settled(target.page)


def press(page, key, on):
    expect(page.locator(".row")).to_have_attribute("data-id", on)
    page.keyboard.press(key)


def test_from_an_invitation_to_a_ruling(drugs, visit):
    with visit("/team?view=accounts", "owner") as owner:
        expect(owner.get_by_role("button", name="Add and invite")).to_be_visible()
        settled(owner)
        owner.get_by_label("Name of a new person").fill(MARKUP)
        click(owner.get_by_role("button", name="Add and invite"))
        link = owner.locator("code").inner_text()
        click(owner.get_by_text("Roles", exact=True).first)
        click(owner.get_by_text("Annotator", exact=True))
        eventually(lambda: drugs.members.roles()[MARKUP])
        click(owner.get_by_text("Queues", exact=True))
        owner.get_by_label("Name of a new queue").fill(MARKUP)
        owner.get_by_label("Shared, in %", exact=True).fill("100")
        owner.get_by_role("textbox", name="Guidelines").fill(MARKUP)
        click(owner.get_by_role("button", name="Start the queue"))
        expect(owner.get_by_text("0 of 12 answers")).to_be_visible()

        vote(join(drugs, "omar"), "0", "not_member")
        with visit(link) as page:
            page.get_by_label("New password").fill(PASSWORD)
            page.get_by_label("Once more").fill(PASSWORD)
            page.keyboard.press("Enter")
            expect(page.get_by_role("link", name="11 answers to go")).to_be_visible()
            click(page.get_by_role("link", name="11 answers to go"))
            expect(page.get_by_role("link", name="Entities")).to_have_count(0)
            press(page, "1", on="0")
            press(page, "s", on="1")
            press(page, "f", on="2")
            page.keyboard.type(f"{MARKUP}\n")
            press(page, "1", on="2")
            press(page, "z", on="3")
            press(page, "3", on="2")
            expect(page.locator(".hint")).to_contain_text("3 of 12 answers are in, 2 of them yours")
            assert "omar" not in page.locator(".labeler").inner_text()
            assert serious_faults(page) == []
            page.reload()
            expect(page.locator(".row")).to_have_attribute("data-id", "3")

            # What is decided after a session is revoked waits for the next one.
            drugs.workspace.people.sign_out(MARKUP)
            press(page, "2", on="3")
            expect(page.locator(".outbox")).to_contain_text("1 unsent · sign in again")
            page.reload()
            page.get_by_label("User name").fill(MARKUP)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            expect(page.locator(".row")).to_have_attribute("data-id", "4")
            assert held(drugs) == {"2": "hard_negative", "3": "not_member"}
            assert drugs.notes.open()[["item", "kind", "text"]].values.tolist() == [
                ["1", "skip", ""],
                ["2", "flag", MARKUP],
            ]
            page.locator(".account").click()
            expect(page.get_by_role("heading")).to_have_text(MARKUP)
            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_role("heading")).to_have_text("Sign in")

        click(owner.get_by_role("link", name="Review"))
        expect(owner.locator(".row aside")).to_contain_text(f"Member — {MARKUP}")
        assert serious_faults(owner) == []
        press(owner, "3", on="0")
        eventually(lambda: held(drugs).get("0") == "hard_negative")
        click(owner.get_by_text("Flagged", exact=True))
        expect(owner.locator(".row aside")).to_contain_text(f"Flag from {MARKUP}: {MARKUP}")
        views = {"Flags and comments": "Close the", "Agreement": "Cohen's", "People": "Pace is"}
        for view, sign in (views | {"History": "Class or", "Undo": "Bulk edits"}).items():
            click(owner.get_by_role("radio", name=view, exact=True))
            expect(owner.get_by_text(sign).first).to_be_visible()
            assert owner.locator(MARKED_UP).count() == 0
        choose(owner, "Whose", "=1+1")
        click(owner.get_by_role("button", name="Undo their work"))
        expect(owner.get_by_text("Undid 3 answers")).to_be_visible()
        assert held(drugs) == {"0": "hard_negative"}
        for name in ("Models", "Data", "Home"):
            click(owner.get_by_role("link", name=name).first)
            assert owner.locator(MARKED_UP).count() == 0


def test_after_a_break_a_key_only_fetches_what_is_still_ones_own(drugs, visit):
    drugs.queues.create("q", QUESTION, overlap=0, lease_minutes=0.1)
    join(drugs, "mei")
    with visit("/work", "mei") as page:
        expect(page.locator(".empty")).to_contain_text("Paused while you were away")
        omar = join(drugs, "omar")
        eventually(lambda: omar.queues.claim("q", 1) == ["0"])
        vote(omar, "0", "not_member")
        page.keyboard.press("1")
        expect(page.locator(".row")).to_have_attribute("data-id", "1")
    assert drugs.review.votes()["person"].tolist() == ["omar"]


def test_a_dispute_without_fixed_choices_is_ruled_by_taking_an_answer_given(drugs, visit):
    drugs.classes.archive("c")
    for name, value in (("mei", "member"), ("omar", "hard_negative")):
        vote(join(drugs, name), "4", value)
    with visit("/review", "owner") as page:
        expect(page.locator(".row aside")).to_contain_text(
            "Answer 2: Close but wrong (hard negative) — omar"
        )
        press(page, "3", on="4")
        press(page, "2", on="4")
        eventually(lambda: held(drugs) == {"4": "hard_negative"})


@pytest.mark.parametrize("task", ["qa", "patients"])
def test_the_other_tasks_share_the_queue_and_the_review(workspace, visit, tmp_path, task):
    (sample := tmp_path / "sample").mkdir()
    path, options = TASKS[task].sample()(sample)
    dataset = workspace.import_dataset(task, path, name=f"{MARKUP} {task}", **options)
    cancel_waiting_runs(workspace)
    topic = next(iter(topics_of(dataset).values()))
    [yes], [no] = (choice.values for choice in topic.choices[:2])
    items = view_of(dataset.task).candidates(dataset, topic.question)[:3]
    dataset.queues.create("q", topic.question, items, overlap=1)
    vote(join(dataset, "omar"), items[0], no, topic.question)
    join(dataset, MARKUP)
    with visit("/work", MARKUP) as page:
        for item in items:
            page.wait_for_selector(".row")
            for image in page.locator(".row img").all():
                eventually(lambda image=image: image.evaluate("image => image.naturalWidth"))
            press(page, "1", on=item)
        expect(page.locator(".empty")).to_have_text("Nothing is left for you in this queue.")
    assert items[0] not in held(dataset, topic.question)
    with visit(f"/review?dataset={dataset.id}", "owner") as page:
        press(page, "1", on=items[0])
        eventually(lambda: held(dataset, topic.question).get(items[0]) == yes)
