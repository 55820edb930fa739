"""The QA page."""
