import json
from datetime import timedelta

import httpx
import pytest

from medrounds import UserError
from medrounds.store import schema
from medrounds.team import accounts
from medrounds.team.accounts import Authenticator, ThrottledError
from medrounds.workspace import SignedOutError
from pages.widgets.outbox import outbox_scope
from tests.support import cli
from tests.team.crowd import QuickServer
from tests.team.people import PASSWORD, QUESTION, cookie_for, held, join

on_both = pytest.mark.usefixtures("both_databases")


@pytest.fixture
def authenticator(workspace):
    return Authenticator(workspace.database, "127.0.0.1")


@pytest.fixture
def wait(monkeypatch):
    return lambda **time: monkeypatch.setattr(
        accounts, "now", lambda: schema.now() + timedelta(**time)
    )


@on_both
def test_an_invitation_works_once_and_only_hashes_are_kept(workspace, authenticator):
    invitation = workspace.people.add("  Mei   Lin ")
    with pytest.raises(UserError, match="10 to 1,024"):
        authenticator.with_invitation(invitation, "short")
    session = authenticator.with_invitation(invitation, PASSWORD)
    with pytest.raises(SignedOutError, match="expired or was used"):
        authenticator.with_invitation(invitation, PASSWORD)
    # As typed with a Chinese input method left on.
    for token in (session, authenticator.with_password("ｍｅｉ　ｌｉｎ ", PASSWORD)):
        assert workspace.signed_in(token).user.name == "Mei Lin"
    stored = str(
        [workspace.database.rows(table.select()) for table in schema.metadata.tables.values()]
    )
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in (PASSWORD, session, invitation))
    with pytest.raises(UserError, match="already someone"):
        workspace.people.add("MEI LIN")


def test_tokens_expire_and_each_opens_only_its_own_door(workspace, authenticator, wait):
    invitation, session = (
        workspace.people.add("mei"),
        authenticator.with_link(workspace.sign_in_link_token()),
    )
    for wrong in (
        lambda: workspace.signed_in(invitation),
        lambda: authenticator.with_link(invitation),
        lambda: authenticator.invited(session),
    ):
        with pytest.raises(SignedOutError):
            wrong()
    wait(days=8)
    assert workspace.signed_in(session).is_admin
    with pytest.raises(SignedOutError):
        authenticator.invited(invitation)
    wait(days=15)
    with pytest.raises(SignedOutError):
        workspace.signed_in(session)


@on_both
def test_wrong_passwords_are_throttled_and_recorded(workspace, authenticator, wait, monkeypatch):
    monkeypatch.setattr(accounts, "TRIES_FOR_A_NAME", 2)
    monkeypatch.setattr(accounts, "TRIES_FROM_AN_ADDRESS", 5)
    authenticator.with_invitation(workspace.people.add("mei"), PASSWORD)
    for name in ("mei", "nobody"):
        for _ in range(2):
            with pytest.raises(SignedOutError, match="name or the password is wrong"):
                authenticator.with_password(name, "not the password")
        with pytest.raises(ThrottledError):
            authenticator.with_password(name, PASSWORD)
    with pytest.raises(SignedOutError):
        authenticator.with_password("owner", "")
    with pytest.raises(ThrottledError):
        authenticator.with_password("a fresh name", PASSWORD)
    wait(minutes=16)
    authenticator.with_password("mei", PASSWORD)
    record = workspace.people.record()
    assert record["action"].tolist()[:6] == ["sign-in", *["sign-in refused"] * 5]
    assert "nobody" not in record.to_csv()


def test_a_new_password_ends_the_other_sessions(workspace, authenticator):
    old = authenticator.with_invitation(workspace.people.add("mei"), PASSWORD)
    new = authenticator.with_new_password("mei", PASSWORD, "another good one")
    assert workspace.signed_in(new).user.name == "mei"
    with pytest.raises(SignedOutError):
        workspace.signed_in(old)
    workspace.people.set_disabled("mei", True)
    with pytest.raises(SignedOutError, match="is disabled"):
        authenticator.with_password("mei", "another good one")
    with pytest.raises(SignedOutError, match="is wrong"):
        authenticator.with_password("mei", "a stranger's guess")


def test_single_sign_on_admits_known_addresses_and_sticks_to_the_first_holder(
    workspace, authenticator
):
    workspace.people.add("mei", email="Mei@Example.org")
    handover = authenticator.handover_for("mei@example.org", "provider 1")
    assert workspace.signed_in(authenticator.with_link(handover)).user.name == "mei"
    for refused in (
        lambda: authenticator.with_link(handover),
        lambda: authenticator.handover_for("mei@example.org", "provider 2"),
        lambda: authenticator.handover_for("omar@example.org", "provider 3"),
    ):
        with pytest.raises(SignedOutError):
            refused()


def test_the_record_holds_exports_promotions_and_roles(entities, tmp_path):
    reviewer = join(entities, "mei", "reviewer")
    reviewer.export(tmp_path / "labels.csv")
    entities.rollback("It drifts.")
    found = entities.members.record()[["person", "action"]].values.tolist()
    assert found[:4] == [
        ["owner", "rollback"],
        ["mei", "export"],
        ["owner", "role set"],
        ["owner", "promotion"],
    ]


def test_the_user_command(drugs, authenticator):
    folder = drugs.workspace.folder
    link = json.loads(cli(folder, "user", "add", "王芳", "--json").stdout)["link"]
    assert authenticator.invited(link.partition("token=")[2]).name == "王芳"
    assert cli(folder, "user", "role", "王芳", "drugs", "Reviewer").returncode == 0
    assert cli(folder, "user", "password", "王芳", input=f"{PASSWORD}\r\n").returncode == 0
    authenticator.with_password("王芳", PASSWORD)
    listed = json.loads(cli(folder, "user", "list", "--json").stdout)
    assert (listed[1]["roles"], listed[1]["sessions"]) == ({"drugs": "reviewer"}, 1)
    refused = cli(folder, "user", "disable", "owner")
    assert refused.returncode == 1 and "workspace's owner" in refused.stderr


@on_both
def test_bad_outbox_entries_are_refused_alone_and_another_users_are_held_back(drugs):
    def entry(name, **changes):
        decision = {"item": "0", "question": QUESTION, "value": "member"} | changes
        return {"id": f"entry-{name}", "dataset": drugs.id, "decisions": [decision]}

    note = {"item": "0", "question": QUESTION, "kind": "comment", "text": "half \ud83d"}
    bad = [
        entry("item", item="nine"),
        entry("value", value="\ud83d"),
        entry("null", question="class:\0"),
        entry("shape", item=None),
        entry("dataset") | {"dataset": 10**30},
        entry("note") | {"note": note},
    ]
    mei = join(drugs, "mei").workspace
    cookie = cookie_for(drugs.workspace, "mei")
    with (
        QuickServer(mei.folder) as server,
        httpx.Client(base_url=server.url, cookies={cookie["name"]: cookie["value"]}) as client,
    ):

        def post(content, scope=mei):
            headers = {"X-Outbox": outbox_scope(scope)}
            return client.post("/api/decisions", content=content, headers=headers)

        assert post(json.dumps([entry("owners")]), drugs.workspace).status_code == 401
        assert held(drugs) == {}
        assert [post(text).status_code for text in ("", "{}", "[1]")] == [400] * 3
        answer = post(json.dumps([*bad, entry("good")])).json()
    assert set(answer["refused"]) == {each["id"] for each in bad}
    assert held(drugs) == {"0": "member"}
