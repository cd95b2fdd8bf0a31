"""Chunks that respect a document's structure and the user's size limits.

`outline` parses the structure, and `sizes` holds the limits and counts tokens. From those, `plan` finds the units,
`cutting` chooses the cuts between them, and `context` writes the text that is embedded with each chunk.
"""
