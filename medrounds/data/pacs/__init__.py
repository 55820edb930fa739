"""Imports from a PACS over DICOMweb. What is fetched goes through the reader of files."""
