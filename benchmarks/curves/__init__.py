"""Learning curves: held-out quality against the corrections of a simulated annotator."""
