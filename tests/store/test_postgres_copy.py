import json

import pytest

from medrounds import UserError, Workspace
from medrounds.admin.move_database import move_to_postgres
from medrounds.store import postgres_copy, schema
from medrounds.store.database import Unavailable
from tests.support import cli
from tests.team.people import QUESTION, held, join, session_for, vote


def test_a_workspace_moves_whole_and_carries_on(entities, postgres):
    old, [item, second, *_] = entities.workspace, entities.items()["id"]
    mei, session = join(entities, "王芳"), session_for(old, "王芳")
    entities.queues.create("q", QUESTION, overlap=0.5)
    hand = mei.queues.claim("q")
    vote(mei, item, "not_member")
    mei.undo()
    mei.notes.add(item, QUESTION, "flag", "两个意思")
    waiting = entities.runs.start("prepare")
    history, url = entities.history(), postgres.new_database()

    moved = cli(old.folder, "move-database", url, "--json")
    assert json.loads(moved.stdout).keys() == schema.metadata.tables.keys(), moved.stderr
    new = Workspace(old.folder)
    dataset = new.dataset(entities.name)
    assert not new.database.is_sqlite and new.identity == old.identity
    assert (new.folder / "database.url").stat().st_mode & 0o077 == 0
    assert dataset.history().equals(history) and dataset.items().equals(entities.items())
    assert dataset.models.live() == entities.models.live()
    with dataset.reading() as connection:
        queued = connection.exec_driver_sql("SELECT count(*) FROM dbos.workflow_status").scalar()
    assert (queued, dataset.runs.active()[0].id) == (1, waiting.id)

    # A server that was left running can acknowledge nothing, so browsers keep it for the next.
    with pytest.raises(Unavailable, match="moved to PostgreSQL"):
        vote(mei, second, "member")
    mei = new.signed_in(session).dataset(entities.name)
    assert mei.queues.claim("q") == hand
    vote(mei, second, "member")
    join(dataset, "omar")
    assert held(dataset) == {second: "member"}


def test_a_move_that_fails_changes_nothing_and_can_be_tried_again(
    drugs, postgres, monkeypatch, tmp_path
):
    url = postgres.new_database()
    with monkeypatch.context() as patch, pytest.raises(UserError, match="differs"):
        patch.setattr(postgres_copy, "_fingerprint", lambda connection, _: connection.dialect.name)
        move_to_postgres(drugs.workspace, url)
    for wrong, cause in [
        (f"{url}_absent", "does not exist"),
        ("mysql://127.0.0.1/x", "Give a URL"),
    ]:
        with pytest.raises(UserError, match=cause):
            move_to_postgres(drugs.workspace, wrong)
    vote(drugs, "0", "member")
    assert Workspace(drugs.workspace.folder).database.is_sqlite
    assert move_to_postgres(drugs.workspace, url)["label_event"] == 1
    with pytest.raises(UserError, match="not empty"):
        move_to_postgres(Workspace(tmp_path / "another"), url)
