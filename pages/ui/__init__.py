"""Navigation, and the controls that several pages share."""
