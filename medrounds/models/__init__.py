"""A data set's model versions: the registry, comparisons, cards, exports and lineage."""
