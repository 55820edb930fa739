"""Stories: cases stored as plain data, which open with no model, in the app, by link or as a file."""
