"""The widgets that all tasks share. Their JavaScript and CSS are in `static/`."""
