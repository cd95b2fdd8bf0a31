"""Keywords, names, examples and a map for topics; titles and summaries for chapters."""
