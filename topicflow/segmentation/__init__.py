"""Topic segmentation: splitting documents where the topic changes, into segments, chunks and chapters.

    segment.py      the entry points: `Segmenter`, `segment` and `chapters`
    request.py      their arguments, validated
    resources.py    the method, encoders and tokenisers that they load once
    chunker.py      the flow: find units, embed them, cut by topic, fit the size limits, add titles
    titles.py       keywords, titles and summaries
    chapters.py     output as Markdown, WebVTT or YouTube chapters
    evaluate.py     Pk, WindowDiff and boundary similarity
    methods/        the segmentation methods, which `run` uses too
    chunking/       Markdown structure, token limits and each chunk's context
    training/       training the methods that have weights

To add a segmenter, write a class in a new file of `methods/` with the `identity`, `weights` and `cut` of the protocol
in `methods/protocol.py`, and add it to `METHODS` in `methods/__init__.py`. One with weights subclasses
`TrainedSegmenter`, and goes in `TRAINED`. If it scores each gap, end `cut` with `decoding.cuts_by_margin`, which
applies the user's limits; `methods/texttiling.py` is a short example. Name it in the help in `cli/options.py` and in
docs/segmenting.md. The contract tests in `tests/segmentation/methods/test_segmenters.py` run on every method.
"""
