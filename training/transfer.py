"""Leave-one-group-out evaluation of the attention segmenter: its Pk on kinds of text that it was not trained on.

    python -m training.transfer FOLDER [--weights FILE] [--variant int8]

FOLDER holds the corpora that the weights' ensemble was trained on, one JSON Lines file each. Every corpus is cut with
the one wording network that never saw its group, and a combiner trained here on the other groups. The transformer is
the weights' own, so the corpora that it was trained on are no test of it.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.corpora import corpora, print_table
from topicflow.config import build_config
from topicflow.segmentation.evaluate import boundary_scores
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.ensemble import Ensemble
from topicflow.segmentation.methods.protocol import Limits
from topicflow.segmentation.methods.sizing import cut_document
from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.support.progress import Progress
from training.ensemble import group_numbers, left_out_examples, new_combiner, one_network, read_ensemble_corpora


def _with_ensemble(weights: Path | None, ensemble: Ensemble | None) -> AttentionSegmenter:
    """Return a segmenter with the weights' transformer and this ensemble, or none."""
    segmenter = AttentionSegmenter(weights)
    segmenter.ensemble = ensemble
    return segmenter


def _mean_pk(segmenter: AttentionSegmenter | None, documents: Sequence[LabelledDocument]) -> float:
    """Return a segmenter's Pk on labelled documents. With no segmenter, nothing is cut."""
    results = []
    for document in documents:
        boundaries = cut_document(segmenter, document.units, Limits()).boundaries if segmenter else []
        results.append((len(document.units), document.boundaries, boundaries))
    return boundary_scores(results)["pk"]


def main(argv: Sequence[str] | None = None) -> None:
    """Print each corpus's Pk with no cuts, with the transformer alone, and with the ensemble."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--variant", default="full")
    arguments = parser.parse_args(argv)

    config = build_config(None, {"train.holdout": 0, "embed.variant": arguments.variant})
    kinds = read_ensemble_corpora(list(corpora([arguments.folder]).values()), config, Progress())
    trained = AttentionSegmenter(arguments.weights)
    if trained.ensemble is None:
        parser.error(f"{arguments.weights} holds no ensemble. Give weights made by training.ensemble.")
    examples = left_out_examples(kinds, trained.network, trained.ensemble.wording, config.seed, Progress())
    groups = group_numbers(len(kinds))

    segmenters_by_group = {}
    for left_out in set(groups):
        seen = [example for example, group in zip(examples, groups, strict=True) if group != left_out]
        wording = one_network(trained.ensemble.wording, left_out)
        ensemble = replace(trained.ensemble, wording=wording, combiner=new_combiner(seen, config.seed))
        segmenters_by_group[left_out] = _with_ensemble(arguments.weights, ensemble)

    transformer_alone = _with_ensemble(arguments.weights, None)
    rows = []
    for kind, group in zip(kinds, groups, strict=True):
        segmenters = [None, transformer_alone, segmenters_by_group[group]]
        rows.append([kind.corpus.name, *(_mean_pk(segmenter, kind.split.training) for segmenter in segmenters)])
    _, *columns = zip(*rows, strict=True)
    rows.append(["Mean", *map(fmean, columns)])
    print_table(["Corpus", "Never cut", "Transformer alone", "With the ensemble"], rows)


if __name__ == "__main__":
    main()
