"""Text processing: language detection, sentence splitting, tokenisation, stop words and the vocabulary.

`analyzer.Analyzer` splits a text, and `vocabulary` counts its words. `cleaning` hides what the models should not read.
"""
