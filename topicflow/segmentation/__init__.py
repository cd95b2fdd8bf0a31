"""Splitting documents where the topic changes: methods, chunks, chapters and training."""
