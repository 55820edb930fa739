"""Commands for the tokens of the HTTP interface."""

from typing import Annotated

import typer

from medrounds.cli.opening import open_workspace
from medrounds.cli.team import Person
from medrounds.contract.commands import HERE, AsJson, Folder, as_table, new_app, show

app = new_app()
token = new_app(help="Manage tokens for the HTTP interface.\n\nExample: medrounds token list")
app.add_typer(token, name="token")

TokenName = Annotated[str, typer.Argument(metavar="TOKEN_NAME", help="What it is for.")]


@token.command()
def add(
    person: Person,
    name: TokenName,
    days: Annotated[float, typer.Option(help="How long it lasts, up to 366.")] = 90,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Print a new token that carries this person's roles. It is shown only once.

    Example: medrounds token add mei nightly --days 30
    """
    secret = open_workspace(workspace).acting_as(person).tokens.create(name, days)
    show({"person": person, "name": name, "token": secret}, secret, as_json)


@token.command("list")
def list_tokens(workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """List everyone's tokens, and when they expire.

    Example: medrounds token list
    """
    rows = open_workspace(workspace).tokens.table(everyone=True).to_dict("records")
    shown = [row | {"expires_at": f"{row['expires_at']:%Y-%m-%d %H:%M}"} for row in rows]
    show(rows, as_table(shown), as_json)


@token.command()
def revoke(
    person: Person, name: TokenName, workspace: Folder = HERE, as_json: AsJson = False
) -> None:
    """End a token at once.

    Example: medrounds token revoke mei nightly
    """
    open_workspace(workspace).tokens.revoke(name, of=person)
    show({"person": person, "name": name}, f"{person}'s token “{name}” is revoked.", as_json)
