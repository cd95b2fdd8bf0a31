"""Training or adapting a segmenter, and scoring it on documents that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.config import Config
from topicflow.embed.devices import choose_device, is_out_of_memory
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import ConfigError, TopicflowError, suggest
from topicflow.exports.tables import Rows
from topicflow.exports.writing import check_weights_file, tuned_encoder_folder
from topicflow.segmentation.evaluate import rounded_boundary_scores
from topicflow.segmentation.methods import TRAINED, make_segmenter
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.network import Network
from topicflow.segmentation.methods.protocol import Limits, Segmenter
from topicflow.segmentation.methods.weights import save_weights, tensors_of
from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.segmentation.training.corpora import Corpus, CorpusSplit, read_corpora, split_corpus
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

# The default for a network that starts from random weights. More steps fit the corpus better and take longer.
_STEPS_FROM_SCRATCH = 1100

# The default for a network that starts from trained weights, which has less to learn.
_STEPS_TO_ADAPT = 300

# Few, so that an adapted combiner keeps what it knows of layouts that the new corpus lacks.
_COMBINER_STEPS = 100

_SCORE_COLUMNS = ["corpus", "documents", "method", "pk", "window_diff", "f1", "boundary_similarity"]


def train_segmenter(data: Any, output: Path, config: Config, progress: Progress) -> Rows:
    """Train a segmenter and save it. Return its held-out scores, beside the default's and those of never cutting."""
    _check_trainable(output, config)
    if config.train.picture:
        from topicflow.segmentation.training.picture import train_picture

        return train_picture(data, output, _starting_segmenter(config), config, progress)
    corpora, encoder = read_corpora(data, config)
    original_splits = [split_corpus(corpus, encoder, config, progress) for corpus in corpora]

    splits = original_splits
    if config.train.encoder_steps:
        tuned_encoder = _fine_tune_encoder(encoder, original_splits, tuned_encoder_folder(output), config, progress)
        splits = [split_corpus(corpus, tuned_encoder, config, progress) for corpus in corpora]

    if config.segment.method == "attention":
        _train_attention(corpora, splits, output, config, progress)
    else:
        network = _train_pair_network(corpora, splits, config, progress)
        save_weights(tensors_of(network), network.shape, config.segment.method, output)
    return held_out_scores(make_segmenter(config.segment.method, output), corpora, splits, original_splits)


def held_out_scores(
    trained: Segmenter, corpora: list[Corpus], splits: list[CorpusSplit], original_splits: list[CorpusSplit]
) -> Rows:
    """Score the trained segmenter, the default and never cutting, on each corpus that has held-out documents."""
    default = AttentionSegmenter()
    rows = []
    for corpus, split, original_split in zip(corpora, splits, original_splits, strict=True):
        if split.held_out:
            rows.append(_score_row(corpus, "trained", trained, split.held_out))
            # The default segmenter is scored as it would be used: with the encoder as it was before fine-tuning.
            rows.append(_score_row(corpus, "default", default, original_split.held_out))
            rows.append(_score_row(corpus, "never cut", None, split.held_out))
    return Rows(_SCORE_COLUMNS, rows)


def _check_trainable(output: Path, config: Config) -> None:
    """Refuse a method that has no weights, and outputs that would replace something else."""
    method = config.segment.method
    if method not in TRAINED:
        raise ConfigError(f"Method {method!r} cannot be trained. {suggest(method, TRAINED)}")
    trains_transformer = method != "attention" or config.train.from_scratch or config.train.encoder_steps
    if config.train.picture and trains_transformer:
        raise ConfigError(
            "train.picture adds to trained weights of method attention. Train any other part first, and then "
            "give its file as segment.weights, with this setting alone."
        )
    check_weights_file(output)
    if config.train.encoder_steps:
        folder = tuned_encoder_folder(output)
        if folder.exists():
            raise ConfigError(f"{folder} exists, and a project may use it. Remove it, or change -o.")


def _fine_tune_encoder(
    encoder: SentenceEncoder, splits: list[CorpusSplit], folder: Path, config: Config, progress: Progress
) -> SentenceEncoder:
    """Fine-tune the encoder on every corpus's training documents, save it in `folder`, and load it from there."""
    from topicflow.segmentation.training.encoder_tuning import tune_encoder

    documents = [document for split in splits for document in split.training]
    steps = config.train.encoder_steps
    device = choose_device(config.embed.device)
    if device == "cpu":
        notify("Fine-tuning the encoder without a GPU, which is slow.")
    with progress.stage("Tuning", steps) as advance:
        try:
            tune_encoder(encoder, documents, folder, device, steps, config.seed, partial(advance, 1))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise TopicflowError(
                f"{device} has too little memory to fine-tune {encoder.name}. "
                "Choose a smaller encoder, or set embed.device=cpu."
            ) from None
    runtime_settings = config.embed.model_dump(include={"device", "backend", "threads"})
    return SentenceEncoder(str(folder), variant=encoder.variant, **runtime_settings)


def _starting_segmenter(config: Config) -> AttentionSegmenter:
    """Open the configured weights, or else the shipped ones."""
    return AttentionSegmenter(make_segmenter("attention", config.segment.weights).weights)


def _train_attention(
    corpora: list[Corpus], splits: list[CorpusSplit], output: Path, config: Config, progress: Progress
) -> None:
    """Train the transformer and save it. If it started with an ensemble, fit that to the new transformer too."""
    from topicflow.segmentation.training.combiner import combiner_examples, train_combiner

    start = None if config.train.from_scratch else _starting_segmenter(config)
    network = _train_transformer(corpora, splits, start.network if start else None, config, progress)
    tensors = {**(start.tensors if start else {}), **network.tensors}
    if start and start.ensemble:
        examples = []
        for split in progress.track("Combining", splits):
            examples.append(combiner_examples(split.training, network, start.ensemble.wording, config.seed))
        repeats = [corpus.repeats for corpus in corpora]
        rng = np.random.default_rng(config.seed)
        combiner = train_combiner(examples, repeats, start.ensemble.combiner, _COMBINER_STEPS, rng)
        tensors |= replace(start.ensemble, combiner=combiner, uses_length_prior=False).as_tensors()
    save_weights(tensors, network.shape, "attention", output)


def _train_transformer(
    corpora: list[Corpus], splits: list[CorpusSplit], start: Network | None, config: Config, progress: Progress
) -> Network:
    """Train the `attention` method's transformer, from the weights of `start` or from scratch."""
    from topicflow.segmentation.training.transformer import prepare, train_transformer

    settings = config.train
    default_steps = _STEPS_FROM_SCRATCH if settings.from_scratch else _STEPS_TO_ADAPT
    steps = settings.steps or default_steps

    prepared = []
    for corpus, split in progress.track("Preparing", list(zip(corpora, splits, strict=True))):
        prepared.append(prepare(split.training, corpus.repeats, steps, config.seed))

    encoder_identity = splits[0].training[0].units.encoder
    with progress.stage("Training", steps) as advance:
        on_step = partial(advance, 1)
        return train_transformer(
            prepared, encoder_identity, settings.ideas, steps, config.seed, start=start, on_step=on_step
        )


def _train_pair_network(corpora: list[Corpus], splits: list[CorpusSplit], config: Config, progress: Progress) -> Any:
    """Train from scratch the network of a method that compares the text on the two sides of a gap."""
    from topicflow.segmentation.training.pairs import train_pairs

    documents = []
    for corpus, split in zip(corpora, splits, strict=True):
        documents.extend(split.training * corpus.repeats)
    steps = config.train.steps or _STEPS_FROM_SCRATCH
    span = TRAINED[config.segment.method].span
    with progress.stage("Training", steps) as advance:
        return train_pairs(documents, span, steps, config.seed, partial(advance, 1))


def _score_row(
    corpus: Corpus, method: str, segmenter: Segmenter | None, documents: Sequence[LabelledDocument]
) -> dict[str, Any]:
    """Score a segmenter on a corpus's held-out documents. With no segmenter, nothing is cut."""
    predictions = []
    for document in documents:
        if segmenter and len(document.units) > 1:
            predictions.append(segmenter.cut(document.units, Limits()).boundaries)
        else:
            predictions.append([])
    unit_counts = [len(document.units) for document in documents]
    truth = [document.boundaries for document in documents]
    scores = rounded_boundary_scores(unit_counts, truth, predictions)
    return {"corpus": corpus.name, "documents": len(documents), "method": method, **scores}
