"""The PACS that the settings name, over DICOMweb. No other module talks to it.

Every failure becomes a `UserError` that quotes no request, since requests name patients.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, config
from pydicom.datadict import tag_for_keyword
from retrying import RetryError

from core.common.errors import UserError
from core.common.files import written_whole
from core.common.language import tr
from medrounds.data.pacs.query import address
from medrounds.settings import Settings

PAGE = 200
ATTEMPTS, BACKOFF_MILLISECONDS = 3, 250
CONNECT_SECONDS, READ_SECONDS = 10, 120

# It logs each image's UID, each query and the server's own warnings.
logging.getLogger("dicomweb_client").setLevel(logging.ERROR)


class Instance(NamedTuple):
    """The three UIDs by which the PACS finds one DICOM file."""

    study: str
    series: str
    uid: str


class Match(dict[str, Any]):
    """One result of a search, in DICOM's JSON."""

    def all(self, keyword: str) -> list[str]:
        """The values of the attribute with this DICOM keyword."""
        values = self.get(f"{tag_for_keyword(keyword):08X}", {}).get("Value") or []
        return [str(value).strip() for value in values if value is not None]

    def one(self, keyword: str) -> str:
        """Its first value, or an empty string."""
        return next(iter(self.all(keyword)), "")


class Archive(ExitStack):
    """A connection that only reads. Use it in a `with` block; threads may share it."""

    def __init__(self) -> None:
        super().__init__()
        if (url := address()) is None:
            raise UserError(
                tr(
                    "No PACS is set. An administrator gives its DICOMweb address in "
                    "MEDROUNDS_PACS_URL."
                )
            )
        self.host, self._session = urlsplit(url).netloc, _session(Settings())
        self._client = DICOMwebClient(
            url, self._session, permissive_uid=True, timeout=(CONNECT_SECONDS, READ_SECONDS)
        )
        self._client.set_http_retry_params(True, ATTEMPTS, BACKOFF_MILLISECONDS)
        self.enter_context(self._session)
        # pydicom would quote each malformed value in the log, and it may be a name or a birth date.
        self.enter_context(config.disable_value_validation())

    def studies(self, filters: dict[str, str]) -> list[Match]:
        """The studies that match these DICOM attributes, as the PACS judges it."""
        fields = ["StudyDescription", "ModalitiesInStudy"]
        search = partial(self._client.search_for_studies, search_filters=filters, fields=fields)
        return self._every_page(search, "StudyInstanceUID")

    def instances(self, study: str) -> list[Instance]:
        """Every file of a study."""
        search = partial(self._client.search_for_instances, study, fields=["SeriesInstanceUID"])
        return [
            Instance(study, each.one("SeriesInstanceUID"), each.one("SOPInstanceUID"))
            for each in self._every_page(search, "SOPInstanceUID")
        ]

    def header(self, instance: Instance) -> Dataset:
        """A file's attributes, without its pixels."""
        with self._explained():
            # Bulk values are left empty: their addresses could lead to any host.
            return Dataset.from_json(self._client.retrieve_instance_metadata(*instance), _no_bulk)

    def download(self, instance: Instance, path: Path) -> None:
        """Write a file as the PACS holds it, whole or not at all."""
        with self._explained():
            file = self._client.retrieve_instance(*instance)
            if file.SOPInstanceUID != instance.uid:
                raise ValueError
        with written_whole(path) as scratch:
            file.save_as(scratch)

    def _every_page(self, search: Callable[..., list[Any]], key: str) -> list[Match]:
        """A server may send shorter pages than it was asked for, so only an empty one is the end."""
        found: dict[str, Match] = {}
        offset = 0
        while True:
            with self._explained():
                page = {m.one(key): m for m in map(Match, search(limit=PAGE, offset=offset))}
            if page.keys() <= found.keys():
                break
            found |= page
            offset += len(page)
        if len(page) >= PAGE:
            raise UserError(
                tr(
                    "The PACS at {host} sends the same page again, so part of the list is missing. "
                    "Ask for fewer days or patients.",
                    host=self.host,
                )
            )
        return list(found.values())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The client, its JSON parser and pydicom each have their own.
            raise UserError(_cause(error, self.host)) from None


class _Session(requests.Session):
    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        # Either form is a wildcard to a server that decodes queries, and this one to all.
        request.url = str(request.url).replace("%2A", "*")
        return super().prepare_request(request)


def _session(settings: Settings) -> requests.Session:
    session = _Session()
    # Patients' ids go to the named server alone: through no proxy, and after no redirect.
    session.trust_env, session.max_redirects = False, 0
    if settings.pacs_ca_file:
        if not settings.pacs_ca_file.is_file():
            raise UserError(tr("MEDROUNDS_PACS_CA_FILE names no file."))
        session.verify = str(settings.pacs_ca_file)
    if settings.pacs_token:
        session.headers["Authorization"] = (
            f"Bearer {settings.pacs_token.get_secret_value().strip()}"
        )
    elif settings.pacs_user:
        password = settings.pacs_password.get_secret_value() if settings.pacs_password else ""
        session.auth = requests.auth.HTTPBasicAuth(settings.pacs_user.encode(), password.encode())
    return session


def _no_bulk(address: str) -> None:
    return None


def _cause(error: Exception, host: str) -> str:
    response = error.response if isinstance(error, requests.HTTPError) else None
    if isinstance(error, RetryError):
        response = error.last_attempt.value
    if response is not None:
        return _refusal(response.status_code, host)
    match error:
        case requests.exceptions.InvalidHeader():
            return tr("MEDROUNDS_PACS_TOKEN must be one line.")
        case requests.TooManyRedirects():
            return tr(
                "The PACS at {host} redirects to another address, which is not followed. Give that "
                "address in MEDROUNDS_PACS_URL.",
                host=host,
            )
        case requests.exceptions.SSLError():
            return tr(
                "No secure connection to {host} could be made. If your hospital signs its own "
                "certificates, give its authority's file in MEDROUNDS_PACS_CA_FILE.",
                host=host,
            )
        case (
            requests.ConnectionError()
            | requests.Timeout()
            | requests.exceptions.ChunkedEncodingError()
        ):
            return tr(
                "The PACS at {host} cannot be reached, or the connection to it broke off. Try again.",
                host=host,
            )
    return tr(
        "The reply from {host} is not the DICOMweb that was asked for. Check MEDROUNDS_PACS_URL.",
        host=host,
    )


def _refusal(status: int, host: str) -> str:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return tr(
            "The PACS at {host} refused access (status {status}). Check MEDROUNDS_PACS_USER and "
            "MEDROUNDS_PACS_PASSWORD, or MEDROUNDS_PACS_TOKEN.",
            host=host,
            status=status,
        )
    if status == HTTPStatus.NOT_FOUND:
        return tr(
            "The PACS at {host} has nothing at this address (status 404). Check the path in "
            "MEDROUNDS_PACS_URL, which often ends in /dicom-web.",
            host=host,
        )
    return tr(
        "The PACS at {host} could not answer (status {status}). Try again later.",
        host=host,
        status=status,
    )
