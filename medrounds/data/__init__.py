"""Data on its way in and out: imports, exports and downloads."""
