"""Keywords, names and examples for groups of texts."""
