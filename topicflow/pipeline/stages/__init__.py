"""The stages, in the order that data moves through them. None imports another; only the flows put them in order.

ingest -> clean -> tokenize -> embed -> segment -> fit -> match (or grow) -> assign -> describe -> score -> publish
"""
