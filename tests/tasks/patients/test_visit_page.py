"""The viewer keeps what was said of a visit when its views are swapped."""

from playwright.sync_api import expect

from tests.support import Server, cancel_waiting_runs, eventually, settled, signed_in
from tests.tasks.patients.test_page import press


def test_answers_outlast_a_swap_and_can_be_cleared(browser, write_set, load, monkeypatch):
    manifest = """image,patient,date,view,report,findings
a.png,Ann,2021-03-01,PA,Small effusion.,Effusion
b.png,Ann,2021-03-14,PA,Lungs are clear.,No finding
b-side.png,Ann,2021-03-14,LL,Lungs are clear.,No finding
"""
    ward = load(write_set({"manifest.csv": manifest}, "a.png", "b.png", "b-side.png"))
    cancel_waiting_runs(ward.workspace)
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    with Server(ward.workspace.folder) as server, signed_in(browser, server, "/patients") as page:

        def choice(group, name):
            return page.get_by_role("group", name=group, exact=True).get_by_role(
                "button", name=name
            )

        expect(page.locator(".panels .report")).to_have_text("Lungs are clear.")
        settled(page)
        press(page, "Correct the text")
        page.get_by_label("Report text").fill("A zebra sign.")
        press(page, "Save")
        expect(page.locator(".panels .report")).to_have_text("A zebra sign.")
        press(page, "Findings")
        present, stable = (
            choice("effusion", "Present"),
            choice("Change since the prior: overall", "Stable"),
        )
        present.click(), stable.click()
        eventually(lambda: len(ward.labels(by_people=True)) == 3)

        ward.correct_view("b.png", "lateral"), ward.correct_view("b-side.png", "frontal")
        page.reload()
        expect(page.locator(".panels .report")).to_have_text("A zebra sign.")
        settled(page)
        press(page, "Findings")
        expect(stable).to_have_attribute("aria-pressed", "true")
        expect(present).to_have_attribute("aria-pressed", "true")
        present.click()
        expect(choice("effusion", "Absent")).to_have_attribute("aria-pressed", "true")
        eventually(lambda: ward.visit_of("b.png").findings() == {"effusion": "absent"})
