"""Cleaning: find the markup, quoted mail, signatures, logs and boilerplate around what people wrote.

Each rule returns spans to hide from the models, and the stored text never changes. `cleaner` applies the rules in
turn, and `learning` finds a corpus's boilerplate. `masking` hides personal data from readers.
"""
