"""Training the segmenters that have weights.

`train` is the flow. `corpora` reads documents and finds their true boundaries, `assembly` takes them apart into
sections, and `augmentation` varies them. Each part that can be trained has a file: `transformer` (with its `network`
and `losses`), `combiner`, `picture`, `pairs` and `encoder_tuning`.
"""
