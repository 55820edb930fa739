"""The entities task: expanding seeds into classes, and curating those classes."""
