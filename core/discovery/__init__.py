"""Finds the terms of a collection of texts, in English and Chinese, with no term list."""
