"""Training the segmenters that have weights.

`labelled` and `headings` find documents with known boundaries, and `assembly` takes them apart into sections.
`trainer` trains the attention network on `examples` made by `augmentation`, and `pairs` trains the pair classifiers.
"""
