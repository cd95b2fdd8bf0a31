"""Chunks that respect a document's structure and the user's sizes.

`outline` finds the headings and blocks, `units` the places where a cut may fall, and `cutting` turns a method's topic
cuts into chunks. `context` gives the text that goes before each one, and `tokens` does the counting.
"""
