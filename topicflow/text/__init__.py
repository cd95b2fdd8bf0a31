"""Sentences, words, phrases and the vocabulary."""
