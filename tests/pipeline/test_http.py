"""The HTTP interface. tests/team/test_permissions.py tries every route as every kind of caller."""

import base64
import io
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from medrounds import UserError, Workspace
from medrounds.store import schema
from medrounds.tasks.entities.predict import DocumentInference
from pages import api
from pages.web import session
from pages.web.api import AT_ONCE_EACH, JSON_BYTES
from pages.web.guard import API
from tests.support import eventually
from tests.team.crowd import QuickServer
from tests.team.people import QUESTION, cookie_for, join

TEXT = {"rows": [{"text": "On warfarin."}]}


@pytest.fixture
def connect(monkeypatch):
    """Gives a client of the interface alone, in this process, with a new token of `person`'s."""

    def connect(workspace, person="owner"):
        monkeypatch.setattr(session, "server_workspace", lambda: workspace)
        holder = workspace.acting_as(person).tokens
        token = holder.create(f"test {len(holder.table())}")
        app, headers = Starlette(routes=[Mount(API, api.application())]), bearer(token)
        return TestClient(app, f"http://testserver{API}/datasets", headers=headers)

    return connect


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_it_answers_as_python_does(samples, connect, tmp_path):
    client = connect(samples)
    pairs, terms, patients = (
        samples.dataset(f"sample-{t}") for t in ("qa", "entities", "patients")
    )

    rows = [{"id": "a", "question": "咳嗽怎么办", "answer": "多喝水"}, {"question": 5}]
    found = client.post("sample-qa/predict", json={"rows": rows}).json()
    [expected] = pairs.predict(rows[:1]).to_dict("records")
    assert found["rows"] == [pytest.approx(expected)]
    assert [each["line"] for each in found["problems"]] == [2]

    found = client.post("sample-qa/ask", json={"question": "咳嗽怎么办", "top": 2}).json()
    assert [row["answer"] for row in found["rows"]] == pairs.ask("咳嗽怎么办", 2)["answer"].tolist()

    found = client.post("sample-entities/expand", json={"seeds": ["warfarin"], "top": 3}).json()
    assert [row["id"] for row in found["rows"]] == terms.expand(["warfarin"], top=3)["id"].tolist()
    assert found["version"] == 1
    assert client.post("sample-qa/expand", json={"seeds": ["warfarin"]}).status_code == 400

    film = shutil.copyfile(samples.files.path(patients.items()["image"][0]), tmp_path / "a.png")
    files = [("files", ("../a.png", film.read_bytes())), ("files", ("b.png", b"no image"))]
    found = client.post("sample-patients/predict/files?maps=true", files=files).json()
    [row], [problem] = found["rows"], found["problems"]
    assert row["effusion"] == pytest.approx(patients.findings([film])["effusion"].iloc[0])
    heat = Image.open(io.BytesIO(base64.b64decode(row["maps"]["effusion"].partition(",")[2])))
    assert (row["id"], problem["file"], heat.size) == ("a.png", "b.png", Image.open(film).size)
    # A path on the server is never read for a caller.
    assert (
        client.post("sample-patients/predict", json={"rows": [{"image": str(film)}]}).status_code
        == 400
    )


@pytest.mark.usefixtures("both_databases")
def test_labels(workspace, write_corpus, connect):
    drugs = workspace.import_dataset("entities", write_corpus(), name="ward 3/药")
    drugs.classes.create("c")
    join(drugs, "mei")
    client = connect(workspace, "mei")
    asked = {each["question"]: each for each in client.get("ward 3/药").json()["questions"]}
    assert asked[QUESTION]["values"][0] == "member"

    labels = [{"item": str(at), "question": QUESTION, "value": "member"} for at in range(5)]
    for _ in range(2):
        saved = client.post("ward 3/药/labels", json={"labels": labels, "request_id": "1"}).json()
    assert len(drugs.history(person="mei")) == 5
    wrong = [labels[0] | {"item": "5"}, labels[0] | {"value": "maybe"}]
    refused = client.post("ward 3/药/labels", json={"labels": wrong})
    assert refused.status_code == 400 and "maybe" in refused.json()["error"]

    read, query = [], {"limit": 2}
    while query.get("after", "") is not None:
        page = client.get("ward 3/药/labels", params=query).json()
        read, query = read + page["labels"], query | {"after": page["next"]}
    assert read == [each | {"source": "votes"} for each in labels]
    assert client.get("ward 3/药/labels?item=3").json()["labels"] == read[3:4]
    assert client.post("ward 3/药/undo", json=saved).status_code == 200
    assert drugs.labels().empty

    drugs.queues.create("blind", QUESTION)
    assert client.get("ward 3/药/labels").status_code == 403
    assert client.post("ward 3/药/predict", json=TEXT).status_code == 403
    assert client.post("ward 3/药/labels", json={"labels": labels}).status_code == 200


def test_limits(drugs, connect, monkeypatch):
    monkeypatch.setenv("MEDROUNDS_API_REQUESTS_PER_MINUTE", "7")
    client = connect(drugs.workspace)
    headers = {"Content-Type": "application/json"}
    answers = [
        client.post("drugs/predict", json={"rows": TEXT["rows"] * 1001}),
        client.post("drugs/predict", content=b" " * (JSON_BYTES + 1), headers=headers),
        client.post("drugs/predict", content=iter([b" " * JSON_BYTES, b"{}"]), headers=headers),
        client.post("drugs/predict/files", files={"files": ("a.zip", b"PK")}),
        client.post("drugs/predict", json={"row": []}),
        client.post("drugs/predict", content=b"{", headers=headers),
        client.post("nothing/predict", json=TEXT),
        client.post("drugs/predict", json=TEXT),
    ]
    assert [each.status_code for each in answers] == [413, 413, 413, 400, 422, 422, 404, 429]
    assert all(str(drugs.workspace.folder) not in each.json()["error"] for each in answers)
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 60


def test_a_busy_client_holds_up_no_labels(drugs, connect, monkeypatch):
    drugs.classes.create("c")
    join(drugs, "mei")
    theirs = connect(drugs.workspace, "mei").headers["Authorization"]
    goes_on, started, predict = threading.Event(), [], DocumentInference.predict

    def slowly(*arguments):
        started.append(True)
        goes_on.wait(60)
        return predict(*arguments)

    monkeypatch.setattr(DocumentInference, "predict", slowly)
    with connect(drugs.workspace) as client, ThreadPoolExecutor(AT_ONCE_EACH + 1) as pool:
        try:
            sent = [
                pool.submit(client.post, "drugs/predict", json=TEXT)
                for _ in range(AT_ONCE_EACH + 1)
            ]
            [refused] = eventually(lambda: started and [each for each in sent if each.done()])
            assert (refused.result().status_code, len(started)) == (429, 1)
            labels = {"labels": [{"item": "0", "question": QUESTION, "value": "member"}]}
            assert client.post(
                "drugs/labels", json=labels, headers={"Authorization": theirs}
            ).is_success
        finally:
            goes_on.set()
        assert sorted(each.result().status_code for each in sent) == [200] * AT_ONCE_EACH + [429]


def test_tokens(drugs, tmp_path):
    workspace = drugs.workspace
    mei = join(drugs, "mei").workspace
    with pytest.raises(UserError, match="1 to 366"):
        mei.tokens.create("for ever", 400)
    cookie = cookie_for(workspace, "mei")
    with QuickServer(workspace.folder) as server, httpx.Client(base_url=server.url) as client:

        def status(token):
            return client.get(f"{API}/datasets", headers=bearer(token)).status_code

        signed_in = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        made = client.post("/account/tokens", data={"name": "<b>", "days": 1}, headers=signed_in)
        token = "mrd_" + made.text.partition('value="mrd_')[2].partition('"')[0]
        assert status(token) == 200 and "&lt;b&gt;" in made.text
        assert token not in client.get("/account/tokens", headers=signed_in).text
        # A token opens no page, and a browser's session is no token.
        assert (
            client.get("/account", headers={"Cookie": f"{cookie['name']}={token}"}).status_code
            == 401
        )
        assert (
            client.get(f"{API}/datasets", headers=signed_in).status_code
            == status(cookie["value"])
            == 401
        )
        client.post("/account/tokens", data={"revoke": "<b>"}, headers=signed_in)
        assert status(token) == 401

        token = mei.tokens.create("nightly")
        files = filter(lambda path: path.is_file(), workspace.folder.rglob("*"))
        assert not any(token.encode() in path.read_bytes() for path in files)
        restored = Workspace.restore(workspace.backup(tmp_path / "b.zip"), tmp_path / "restored")
        assert restored.tokens.table(everyone=True).empty and status(token) == 200
        with workspace.write() as connection:
            connection.execute(schema.login.update().values(expires_at=schema.now()))
        assert status(token) == 401
        assert "bearer" in client.get(f"{API}/openapi.json").text
    assert token not in server.output and "Traceback" not in server.output
