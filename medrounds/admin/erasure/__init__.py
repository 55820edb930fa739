"""Erasing a patient or a data set for good, and replacing the models that learned from them."""
