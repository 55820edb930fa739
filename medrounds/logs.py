"""Keeps patient text out of logs, which are copied, shipped and kept far more freely than data.

Text gets there in exceptions' messages: a key that was not found, a row that broke a constraint.
"""

import logging
import traceback
from typing import Any

from core.common.errors import UserError
from medrounds.settings import Settings


def keep_private() -> None:
    """From now on every logger in this process gives an exception's place and type alone."""
    if Settings().log_details:
        return

    def make_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = logging.LogRecord(*arguments, **options)
        if record.exc_info and record.exc_info[1]:
            record.exc_text, record.exc_info = _without_messages(record.exc_info[1]), None
        if isinstance(record.args, tuple):
            record.args = tuple(map(_type_if_error, record.args))
        record.msg = _type_if_error(record.msg)
        return record

    logging.setLogRecordFactory(make_record)


def _type_if_error(value: Any) -> Any:
    if not isinstance(value, BaseException):
        return value
    # The drivers' codes say what is wrong, such as SQLITE_FULL, and quote nothing.
    code = getattr(value, "sqlite_errorname", None) or getattr(value, "sqlstate", None)
    return f"{type(value).__module__}.{type(value).__name__}" + (f" ({code})" if code else "")


def _without_messages(error: BaseException) -> str:
    if isinstance(error, UserError):
        return f"{_type_if_error(error)}, which the user was shown"
    frames = "".join(traceback.format_tb(error.__traceback__))
    cause = f", from {_type_if_error(error.__cause__)}" if error.__cause__ else ""
    return (
        f"Traceback (most recent call last):\n{frames}{_type_if_error(error)}{cause} "
        "(its message is left out; MEDROUNDS_LOG_DETAILS=1 shows it)"
    )
