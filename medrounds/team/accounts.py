"""Signing in: passwords, links, invitations and sessions. Only hashes are stored."""

import hashlib
import secrets
import threading
import unicodedata
from datetime import timedelta
from functools import cache
from typing import Literal

import sqlalchemy as sa
from pwdlib import PasswordHash

from core.common.errors import UserError
from core.common.language import tr
from medrounds.roles import SignedOutError
from medrounds.settings import Settings
from medrounds.store import audit
from medrounds.store.database import Database
from medrounds.store.schema import attempt, login, now, user
from medrounds.store.users import User, find, fold

OWNER = "owner"
PASSWORD_LENGTHS = range(10, 1025)
THROTTLE_WINDOW = timedelta(minutes=15)
TRIES_FOR_A_NAME = 5
TRIES_FROM_AN_ADDRESS = 50

# A link is printed for the owner and works until the next start. An invitation sets a password,
# and a handover carries a single sign-on from the page to the cookie; both work once.
TokenKind = Literal["link", "invitation", "handover", "session", "api"]
API: TokenKind = "api"
"""A token for the HTTP interface. `medrounds.team.tokens` makes them, and they open no page."""
LIFETIMES = {
    "link": timedelta(days=30),
    "invitation": timedelta(days=7),
    "handover": timedelta(minutes=1),
}

# A hash takes 64 MiB, so a crowd at the door must not get one each.
_hashing = threading.Semaphore(2)
_counting = threading.Lock()


class ThrottledError(UserError):
    def __init__(self) -> None:
        minutes = THROTTLE_WINDOW // timedelta(minutes=1)
        super().__init__(
            tr("Too many wrong passwords. Try again in {minutes} minutes.", minutes=minutes)
        )


def owner(database: Database) -> User:
    query = sa.select(user.c.id).where(user.c.name == OWNER)
    if (found := database.scalar(query)) is None:
        with database.write() as connection:
            create = user.insert().values(name=OWNER, is_admin=True).returning(user.c.id)
            found = connection.scalar(query) or connection.scalar(create)
    return User(found, OWNER)


def lifetime(kind: TokenKind) -> timedelta:
    return LIFETIMES.get(kind) or timedelta(days=Settings().session_days)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue_token(connection: sa.Connection, user_id: int, kind: TokenKind) -> str:
    """A new link or invitation ends the holder's earlier ones, which linger in terminals and mail."""
    token = secrets.token_urlsafe(32)
    if kind != "session":
        connection.execute(login.delete().filter_by(user_id=user_id, kind=kind))
    connection.execute(login.delete().where(login.c.user_id == user_id, login.c.expires_at < now()))
    values = {"user_id": user_id, "kind": kind, "expires_at": now() + lifetime(kind)}
    connection.execute(login.insert().values(token_hash=digest(token), **values))
    return token


_HOLDER = (
    sa.select(user.c.id, user.c.name)
    .join(login)
    .where(login.c.token_hash == sa.bindparam("hash"), login.c.kind == sa.bindparam("kind"))
    .where(login.c.expires_at > sa.bindparam("now"), ~user.c.is_disabled)
)


def token_holder(connection: sa.Connection, token: str, kind: TokenKind) -> User | None:
    row = connection.execute(_HOLDER, {"hash": digest(token), "kind": kind, "now": now()}).first()
    return None if row is None else User(*row)


def hash_password(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        shortest, longest = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
        raise UserError(
            tr(
                "A password needs {shortest} to {longest:,} characters.",
                shortest=shortest,
                longest=longest,
            )
        )
    with _hashing:
        return PasswordHash.recommended().hash(unicodedata.normalize("NFKC", password))


def set_password(connection: sa.Connection, user_id: int, hashed: str) -> None:
    """Also ends every session and link that the old password's holder may have, and any lock-out."""
    update = user.update().filter_by(id=user_id).values(password_hash=hashed)
    name = connection.execute(update.returning(user.c.name)).scalar_one()
    connection.execute(login.delete().filter_by(user_id=user_id))
    connection.execute(attempt.delete().filter_by(key=_name_key(name)))


class Authenticator:
    """The ways in. Those that succeed return a new session's token."""

    def __init__(self, database: Database, address: str = "") -> None:
        self._database = database
        self._address = address

    def with_link(self, token: str) -> str:
        with self._database.write() as connection:
            if holder := token_holder(connection, token, "link"):
                return self._admit(connection, holder.id, "link")
            if holder := _spend(connection, token, "handover"):
                return self._admit(connection, holder.id, "single sign-on")
        raise SignedOutError(tr("This sign-in link is no longer valid."))

    def with_password(self, name: str, password: str) -> str:
        user_id = self._check_password(name, password)
        with self._database.write() as connection:
            return self._admit(connection, user_id, "password")

    def with_new_password(self, name: str, old: str, new: str) -> str:
        hashed, user_id = hash_password(new), self._check_password(name, old)
        with self._database.write() as connection:
            return self._admit_with_new_password(connection, user_id, hashed, "password")

    def has_password(self, name: str) -> bool:
        with self._database.read() as connection:
            return bool((found := find(connection, name)) and found.password_hash)

    def invited(self, token: str) -> User:
        with self._database.read() as connection:
            return token_holder(connection, token, "invitation") or _no_invitation()

    def with_invitation(self, token: str, password: str) -> str:
        self.invited(token)
        hashed = hash_password(password)
        with self._database.write() as connection:
            holder = _spend(connection, token, "invitation") or _no_invitation()
            return self._admit_with_new_password(connection, holder.id, hashed, "invitation")

    def handover_for(self, email: str, subject: str) -> str:
        """A token for `with_link`, for someone whom the identity provider has vouched for."""
        known = user.update().where(
            user.c.email == fold(email),
            ~user.c.is_disabled,
            sa.func.coalesce(user.c.sso_subject, subject) == subject,
        )
        with self._database.write() as connection:
            if user_id := connection.scalar(known.values(sso_subject=subject).returning(user.c.id)):
                return issue_token(connection, user_id, "handover")
            self._record(connection, None, "sign-in refused", by="single sign-on", email=email)
        raise SignedOutError(
            tr("There is no account here for {email}. Ask an administrator for one.", email=email)
        )

    def sign_out(self, token: str) -> None:
        with self._database.write() as connection:
            if holder := _spend(connection, token, "session"):
                self._record(connection, holder.id, "sign-out")

    def _check_password(self, name: str, password: str) -> int:
        """An unknown name takes as long, is throttled alike and gets the same answer."""
        limits = {_name_key(name): TRIES_FOR_A_NAME, f"from:{self._address}": TRIES_FROM_AN_ADDRESS}
        # A try counts before it is judged, or many sent at once would all get through.
        with _counting, self._database.write() as connection:
            connection.execute(
                attempt.delete().where(attempt.c.created_at < now() - THROTTLE_WINDOW)
            )
            for key, limit in limits.items():
                tries = sa.select(sa.func.count()).where(attempt.c.key == key)
                if connection.execute(tries).scalar_one() >= limit:
                    raise ThrottledError
            counted = attempt.insert().returning(attempt.c.id)
            counted_ids = connection.scalars(counted, [{"key": key} for key in limits]).all()
            found = find(connection, name)
        stored = (found and found.password_hash) or _decoy()
        with _hashing:
            right = PasswordHash.recommended().verify(
                unicodedata.normalize("NFKC", password), stored
            )
        with self._database.write() as connection:
            if found and right and not found.is_disabled:
                forgiven = attempt.c.id.in_(counted_ids) | (attempt.c.key == _name_key(name))
                connection.execute(attempt.delete().where(forgiven))
                return found.id
            # An unknown name is not kept: it is often a password typed into the wrong field.
            self._record(connection, found.id if found else None, "sign-in refused", by="password")
        if right:  # Only someone who knows the password learns that the account exists.
            raise SignedOutError(tr("This account is disabled. Ask an administrator to enable it."))
        raise SignedOutError(tr("The name or the password is wrong."))

    def _admit_with_new_password(
        self, connection: sa.Connection, user_id: int, hashed: str, by: str
    ) -> str:
        set_password(connection, user_id, hashed)
        self._record(connection, user_id, "password set")
        return self._admit(connection, user_id, by)

    def _admit(self, connection: sa.Connection, user_id: int, by: str) -> str:
        self._record(connection, user_id, "sign-in", by=by)
        return issue_token(connection, user_id, "session")

    def _record(
        self, connection: sa.Connection, user_id: int | None, action: str, **detail: str
    ) -> None:
        audit.record(connection, user_id, action, detail=detail | {"address": self._address})


def _spend(connection: sa.Connection, token: str, kind: TokenKind) -> User | None:
    holder = token_holder(connection, token, kind)
    spent = connection.execute(login.delete().filter_by(token_hash=digest(token), kind=kind))
    return holder if spent.rowcount else None


def _no_invitation() -> User:
    raise SignedOutError(tr("This invitation has expired or was used. Ask for a new one."))


def _name_key(name: str) -> str:
    return f"name:{digest(fold(name))}"


@cache
def _decoy() -> str:
    return hash_password(secrets.token_urlsafe())
