"""From texts to a corpus, to a class, back into the data set, and along the links, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from medrounds import joining
from tests.support import Server, cancel_waiting_runs, click, settled, signed_in
from tests.team.people import join


@pytest.fixture
def server(workspace, pairs, ward, shared_cache, monkeypatch):
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    if not workspace.cache.exists():
        workspace.cache.symlink_to(shared_cache)
    cancel_waiting_runs(workspace)
    with Server(workspace.folder) as running:
        yield running


def search(page, text):
    click(page.get_by_role("link", name="Search").first)
    settled(page)
    page.get_by_label("Search everything").fill(text)
    page.get_by_label("Search everything").press("Enter")
    settled(page)


def test_a_corpus_is_made_and_its_class_used_and_every_link_leads_on(
    browser, server, workspace, pairs, term_list
):
    with signed_in(browser, server, "/qa") as page:
        click(page.get_by_role("button", name="Entities"))
        page.locator("input[type=file]").set_input_files(term_list)
        expect(page.get_by_text("terms.csv")).to_be_visible()
        click(page.get_by_role("button", name="Make the corpus"))
        expect(page.get_by_text("Entities: 3.")).to_be_visible()
        corpus = workspace.dataset("pairs-entities")

        page.goto(f"{server.url}/entities?dataset={corpus.id}&view=classes")
        click(page.get_by_role("button", name="Use in QA or patients"))
        click(page.get_by_role("button", name="Use the class"))
        expect(page.get_by_text("Keywords: 4. Synonyms: 2. Graph types: 2.")).to_be_visible()
        assert joining.classes_in_use(pairs)["class"].tolist() == ["抗生素"]

        page.goto(f"{server.url}/qa?item=q1")
        click(page.get_by_role("link", name="阿莫西林", exact=True))
        expect(page.get_by_text("Pairs and reports that mention it")).to_be_visible()
        click(page.get_by_role("link", name="感冒了能吃").last)
        expect(page).to_have_url(re.compile(r"/qa\?.*item=q2"))

        click(page.get_by_role("button", name="Entities"))
        click(page.get_by_role("button", name="Withdraw"))
        expect(page.get_by_text("None yet. Open a class")).to_be_visible()
        assert not pairs.facts()


def test_search_shows_text_as_text_and_keeps_patients_out_of_addresses(browser, server):
    with signed_in(browser, server) as page:
        search(page, "coumadin")
        hit = page.get_by_role("link", name="Ask a doctor")
        assert hit.inner_text().endswith("[Coumadin](http://x) *now*.")
        search(page, "zanzibar")
        assert "zanzibar" not in page.url.lower()
        click(page.get_by_role("link", name="keeping pigeons"))
        expect(page).to_have_url(re.compile(r"/patients\?.*patient="))
        expect(page.get_by_text("pigeons", exact=True)).to_be_visible()
        assert "mrn" not in page.url


def test_reports_and_disputed_pairs_link_to_their_entities(browser, server, terms, pairs):
    pairs.judge("q3", "match")
    join(pairs, "ann").judge("q3", "no_match")
    with signed_in(browser, server, f"/review?dataset={pairs.id}") as page:
        expect(page.get_by_role("link", name="头孢克肟", exact=True)).to_be_visible()
        page.goto(f"{server.url}/patients")
        link = page.get_by_role("link", name="granuloma", exact=True)
        expect(link).to_have_count(1)
        click(page.get_by_role("button", name="Entities"))
        expect(link).to_have_count(2)
        click(link.last)
        expect(page).to_have_url(re.compile(rf"/entities\?dataset={terms.id}&view=entity"))
