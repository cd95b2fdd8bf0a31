"""Multi-label classification with the user's own labels (qualitative coding): `tag`, and `train --label`.

`tagger` is the model: one-vs-rest SVMs on words, under the label-wise attention of `network`. `decisions` chooses
each label's threshold.
"""
