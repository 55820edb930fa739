"""The layouts in which question-answer pairs, graphs and synonyms arrive."""
