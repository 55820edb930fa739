"""Commands for accounts, the audit record and the database."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from core.common.errors import UserError
from medrounds.cli.opening import open_dataset, open_workspace
from medrounds.contract.commands import HERE, AsJson, Folder, as_table, new_app, show

app = new_app()
user = new_app(help="Manage accounts and roles.\n\nExample: medrounds user add mei")
app.add_typer(user, name="user")

Person = Annotated[str, typer.Argument(metavar="PERSON", help="The name they sign in with.")]
Site = Annotated[
    str | None,
    typer.Option(
        "--url",
        help="The app's address, for the link. By default MEDROUNDS_PUBLIC_URL, or port 8501.",
    ),
]


@user.command()
def add(
    person: Person,
    email: Annotated[str | None, typer.Option(help="Their address, for single sign-on.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Let them manage everything.")] = False,
    url: Site = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Create an account, and print the link with which its holder chooses a password.

    Example: medrounds user add mei --email mei@example.org
    """
    token = open_workspace(workspace).people.add(person, email=email, admin=admin)
    _show_invitation(person, token, url, as_json)


@user.command()
def invite(
    person: Person, url: Site = None, workspace: Folder = HERE, as_json: AsJson = False
) -> None:
    """Print a new invitation, such as for a lost password.

    Example: medrounds user invite mei
    """
    _show_invitation(person, open_workspace(workspace).people.invite(person), url, as_json)


@user.command("list")
def list_people(workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """List the accounts and their roles.

    Example: medrounds user list
    """
    table = open_workspace(workspace).people.table()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    roles = [", ".join(f"{role} of {name}" for name, role in row["roles"].items()) for row in rows]
    show(
        rows, as_table(table.assign(roles=roles).fillna({"email": ""}).to_dict("records")), as_json
    )


@user.command()
def role(
    person: Person,
    name: Annotated[str, typer.Argument(metavar="DATASET")],
    role: Annotated[str, typer.Argument(help="owner, reviewer, annotator, viewer or none.")],
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Give someone a role in a data set, or take it away.

    Example: medrounds user role mei chest-films annotator
    """
    given = None if role.lower() == "none" else role.lower()
    open_dataset(workspace, name).members.set_role(person, given)
    text = f"{person}'s role in “{name}” is now: {given or 'none'}."
    show({"person": person, "dataset": name, "role": given}, text, as_json)


@user.command()
def password(person: Person, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Set a password, typed at a prompt or piped in, and end the person's sessions.

    Example: medrounds user password owner
    """
    from medrounds.team.accounts import OWNER

    # A server's owner is given a password before the first start.
    people = open_workspace(workspace, create=person == OWNER).people
    if sys.stdin.isatty():
        typed = typer.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        typed = sys.stdin.readline().rstrip("\r\n")
    people.set_password(person, typed)
    show({"person": person}, f"{person} has a new password.", as_json)


@user.command("set")
def change(
    person: Person,
    email: Annotated[str | None, typer.Option(help="Their address, for single sign-on.")] = None,
    admin: Annotated[bool | None, typer.Option("--admin/--no-admin")] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Change someone's email address, or whether they are an administrator.

    Example: medrounds user set mei --admin
    """
    if email is None and admin is None:
        raise UserError("Give --email, --admin or --no-admin.")
    people = open_workspace(workspace).people
    if email is not None:
        people.set_email(person, email)
    if admin is not None:
        people.set_admin(person, admin)
    show({"person": person}, f"{person}'s account is changed.", as_json)


@user.command("sign-out")
def sign_out(person: Person, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """End all of someone's sessions, links, invitations and tokens.

    Example: medrounds user sign-out mei
    """
    open_workspace(workspace).people.sign_out(person)
    show({"person": person}, f"{person} is signed out everywhere.", as_json)


@user.command()
def disable(person: Person, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Shut someone out at once. Their labels stay.

    Example: medrounds user disable mei
    """
    open_workspace(workspace).people.set_disabled(person, True)
    show({"person": person, "disabled": True}, f"{person} is disabled.", as_json)


@user.command()
def enable(person: Person, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Let a disabled account sign in again.

    Example: medrounds user enable mei
    """
    open_workspace(workspace).people.set_disabled(person, False)
    show({"person": person, "disabled": False}, f"{person} is enabled.", as_json)


@app.command()
def audit(
    last: Annotated[int, typer.Option(min=1, help="How many entries.")] = 100,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Print the record of sign-ins, role changes, exports, erasures and promotions.

    Example: medrounds audit --last 20
    """
    table = open_workspace(workspace).people.record(last)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    show(rows, as_table(table.to_dict("records")), as_json)


@app.command("move-database")
def move_database(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty PostgreSQL database.")],
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Move the workspace's database from SQLite to PostgreSQL. Restart the server afterwards.

    Example: medrounds move-database postgresql://medrounds@localhost/study
    """
    from medrounds.admin.move_database import move_to_postgres
    from medrounds.scope import DATABASE_FILE

    if not Path(workspace.expanduser(), DATABASE_FILE).exists():
        raise UserError(f"There is no {DATABASE_FILE} in {workspace.resolve()} to move.")
    counts = move_to_postgres(open_workspace(workspace), url)
    text = (
        f"Moved {sum(counts.values()):,} rows, and read them back. {DATABASE_FILE} is now "
        "read-only; delete it when you are satisfied."
    )
    show(counts, text, as_json)


def _show_invitation(person: str, token: str, url: str | None, as_json: bool) -> None:
    from medrounds.team.people import invitation_link

    link = invitation_link(token, url)
    text = f"Send {person} this link. It works once, within 7 days.\n\n    {link}\n"
    show({"person": person, "link": link}, text, as_json)
