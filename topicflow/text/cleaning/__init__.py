"""Cleaning: finding the wrapping round what people said. Spans are hidden, and the text never changes."""
