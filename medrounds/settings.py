"""Settings, from `MEDROUNDS_*` environment variables."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from core.common.errors import UserError
from core.common.language import tr


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEDROUNDS_", env_ignore_empty=True)

    workspace: Path = Path()
    database_url: str | None = None
    allowed_hosts: list[str] = []
    open_browser: bool = False
    start_worker: bool = True
    public_url: Annotated[str, Field(pattern=r"^https?://[^/\s]+/?$")] | None = None
    """The address that people type, when a reverse proxy stands in front."""
    session_days: float = Field(14, gt=0, le=366)
    api_requests_per_minute: int = Field(1200, gt=0)
    """What each person may send to the HTTP interface."""
    oidc_metadata_url: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = None
    mirror: str | None = None
    """A server with the same paths as the hosts that `fetch` reads."""
    pacs_url: str | None = None
    """The DICOMweb address of the PACS. Like its credentials, it is never stored."""
    pacs_user: str | None = None
    pacs_password: SecretStr | None = None
    pacs_token: SecretStr | None = None
    pacs_ca_file: Path | None = None
    log_details: bool = False
    """Let exceptions' messages into the log. They may quote patient text."""

    def __init__(self) -> None:
        try:
            super().__init__()
        except ValidationError as error:
            [first, *_] = error.errors()
            name, cause = str(first["loc"][0]).upper(), first["msg"]
            if name == "PUBLIC_URL":
                cause = tr("Give an address with no path, such as https://medrounds.example.org")
            raise UserError(tr("MEDROUNDS_{name}: {cause}.", name=name, cause=cause)) from None
        except SettingsError:
            raise UserError(tr('MEDROUNDS_ALLOWED_HOSTS must be a JSON list: ["name"].')) from None
