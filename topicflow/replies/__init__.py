"""Response selection and drafting for conversations: `reply`, and `train --replies`.

`reply` hands over to `ranking`, which scores candidates with the network of `ranker`, or to `drafting`.
"""
