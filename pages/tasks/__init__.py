"""Each task's own page, cards, routes and widgets."""
