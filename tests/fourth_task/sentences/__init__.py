"""An example task: whether a sentence of a report affirms or negates its finding."""
