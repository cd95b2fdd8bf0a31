"""Coding documents with the user's own labels: `tag`, and `train --label`."""
