"""Chunks that respect a document's structure and the user's sizes."""
