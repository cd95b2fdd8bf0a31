"""`train`: fit or adapt a segmenter, and score it on documents that it has not seen."""

import random
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.config import Config
from topicflow.embed.devices import choose_device
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import ConfigError, InputError, suggest
from topicflow.hashing import text_key
from topicflow.metrics.boundaries import boundary_scores
from topicflow.notices import notify
from topicflow.outputs.tables import Rows
from topicflow.pipeline.components import choose_encoder, choose_languages
from topicflow.pipeline.executors.progress import Progress
from topicflow.readers.document import Document
from topicflow.readers.finding import as_paths
from topicflow.readers.sources import read_documents
from topicflow.segmenters import TRAINED, make_segmenter
from topicflow.segmenters.attention import AttentionSegmenter
from topicflow.segmenters.protocol import Limits, Segmenter
from topicflow.segmenters.training.assembly import Labelled, spliced
from topicflow.segmenters.training.labelled import as_one_section, embedded, with_known_boundaries
from topicflow.segmenters.weights import save_weights
from topicflow.text.analyzer import Analyzer, has_words

_STEPS_FROM_SCRATCH, _STEPS_TO_ADAPT = 1100, 300
_FEWEST_UNLABELLED, _MOST_SPLICED = 10, 500
COLUMNS = ["corpus", "documents", "method", "pk", "window_diff", "f1", "boundary_similarity"]


@dataclass
class Corpus:
    """`repeats` is how often it was listed. One that is not `labelled` is taught by splicing its documents."""

    name: str
    documents: list[Document]
    repeats: int
    labelled: bool = True


def train_segmenter(data: Any, output: Path, config: Config, progress: Progress) -> Rows:
    _check(output, config)
    corpora, encoder = read_corpora(data, config)
    parts = default_parts = [split_corpus(corpus, encoder, config, progress) for corpus in corpora]
    if config.train.encoder_steps:
        encoder = _tuned(encoder, [document for taught, _ in parts for document in taught], output, config, progress)
        parts = [split_corpus(corpus, encoder, config, progress) for corpus in corpora]
    network = _fitted([taught for taught, _ in parts], [corpus.repeats for corpus in corpora], config, progress)
    save_weights(network, config.segment.method, output)
    trained, default = make_segmenter(config.segment.method, output), AttentionSegmenter()
    rows = [
        {"corpus": corpus.name, "documents": len(held), "method": name} | _scores(segmenter, held)
        for corpus, (_, own), (_, usual) in zip(corpora, parts, default_parts, strict=True)
        for name, segmenter, held in (("trained", trained, own), ("default", default, usual), ("never cut", None, own))
        if held
    ]
    return Rows(COLUMNS, rows)


def how_to_use(config: Config, output: Path) -> str:
    flags = ["--set", f"segment.method={config.segment.method}"] * (config.segment.method != "attention")
    flags += ["--set", f"segment.weights={output}"]
    encoder = str(_encoder_folder(output)) if config.train.encoder_steps else config.embed.encoder
    return shlex.join(flags + ["--encoder", encoder] * (encoder != "auto"))


def check_weights_file(output: Path) -> None:
    if output.is_dir() or (output.exists() and output.suffix != ".safetensors"):
        raise ConfigError(f"{output} exists and is not a file of weights. Give a name that ends in .safetensors.")


def _check(output: Path, config: Config) -> None:
    if config.segment.method not in TRAINED:
        raise ConfigError(
            f"Method {config.segment.method!r} cannot be trained. {suggest(config.segment.method, TRAINED)}"
        )
    check_weights_file(output)
    if config.train.encoder_steps and _encoder_folder(output).exists():
        raise ConfigError(f"{_encoder_folder(output)} exists, and a project may use it. Remove it, or change -o.")


def read_corpora(data: Any, config: Config) -> tuple[list[Corpus], SentenceEncoder]:
    corpora = _read(data, config)
    languages = choose_languages(config, [document.text for corpus in corpora for document in corpus.documents])
    analyzer = Analyzer(languages, spacy_model=config.text.spacy_model)
    return [_with_boundaries(corpus, analyzer) for corpus in corpora], choose_encoder(config.embed, languages)


def _read(data: Any, config: Config) -> list[Corpus]:
    """Each folder or file of records is a corpus. Files of one document each make one together."""
    paths = Counter(as_paths(data) or [])
    if not paths:
        return [Corpus("input", list(read_documents(data, config.input)), 1)]
    corpora = [
        Corpus(path.name.split(".")[0], list(read_documents(path, config.input)), count)
        for path, count in paths.items()
    ]
    singles = [corpus.documents[0] for corpus in corpora if len(corpus.documents) == 1]
    return [corpus for corpus in corpora if len(corpus.documents) > 1] + [Corpus("files", singles, 1)] * bool(singles)


def _with_boundaries(corpus: Corpus, analyzer: Analyzer) -> Corpus:
    documents = [document for document in corpus.documents if has_words(document.text)]
    known = with_known_boundaries(documents, analyzer)
    if known and (len(known) >= _FEWEST_UNLABELLED or 5 * len(known) >= len(documents)):
        if len(known) < len(documents):
            notify(
                f"{corpus.name}: {len(documents) - len(known)} document(s) lack two headed sections, and are not used."
            )
        return Corpus(corpus.name, known, corpus.repeats)
    if len(documents) < _FEWEST_UNLABELLED:
        raise InputError(
            f"{corpus.name}: there are no boundaries or headings, and only {len(documents)} document(s). Give records "
            f"with `units` and `boundaries`, documents with headings, or at least {_FEWEST_UNLABELLED} documents."
        )
    notify(f"{corpus.name} has no boundaries or headings: training and scoring on passages of its documents, spliced.")
    return Corpus(corpus.name, [as_one_section(document, analyzer) for document in documents], corpus.repeats, False)


def split_corpus(
    corpus: Corpus, encoder: SentenceEncoder, config: Config, progress: Progress
) -> tuple[list[Labelled], list[Labelled]]:
    """The documents to train on, and those held out. Hashes choose them, so their order does not matter."""
    documents = sorted(corpus.documents, key=lambda document: text_key(document.text))
    with progress.stage("Embedding", sum(len(document.text) for document in documents)) as advance:
        ready = embedded(documents, encoder, advance)
    n_held = min(len(ready) - 1, int(np.ceil(config.train.holdout * len(ready))))
    taught, held = ready[n_held:], ready[:n_held]
    if not corpus.labelled:
        rng = random.Random(config.seed)
        taught, held = (spliced([d.units for d in part], min(len(part), _MOST_SPLICED), rng) for part in (taught, held))
    if not any(document.boundaries for document in taught):
        raise InputError(f"{corpus.name}: no document to train on has a boundary. Add some that do.")
    return taught, held


def _tuned(
    encoder: SentenceEncoder, taught: list[Labelled], output: Path, config: Config, progress: Progress
) -> SentenceEncoder:
    from topicflow.segmenters.training.encoder_tuning import tune_encoder

    device, steps, folder = choose_device(config.embed.device), config.train.encoder_steps, _encoder_folder(output)
    if device == "cpu":
        notify("Fine-tuning the encoder without a GPU, which is slow.")
    with progress.stage("Tuning", steps) as advance:
        tune_encoder(encoder, taught, folder, device, steps, config.seed, partial(advance, 1))
    return SentenceEncoder(str(folder), **config.embed.model_dump(include={"variant", "device", "backend", "threads"}))


def _encoder_folder(output: Path) -> Path:
    return output.with_name(f"{output.stem}-encoder")


def _fitted(corpora: list[list[Labelled]], repeats: list[int], config: Config, progress: Progress) -> Any:
    from topicflow.segmenters.training.pairs import train_pairs
    from topicflow.segmenters.training.trainer import prepare, train

    settings, method = config.train, config.segment.method
    adapts = method == "attention" and not settings.from_scratch
    steps = settings.steps or (_STEPS_TO_ADAPT if adapts else _STEPS_FROM_SCRATCH)
    if method != "attention":
        documents = [document for own, count in zip(corpora, repeats, strict=True) for document in own * count]
        with progress.stage("Training", steps) as advance:
            return train_pairs(documents, TRAINED[method].span, steps, config.seed, partial(advance, 1))
    listed = progress.track("Preparing", list(zip(corpora, repeats, strict=True)))
    prepared = [prepare(own, count, steps, config.seed) for own, count in listed]
    start = AttentionSegmenter(make_segmenter(method, config.segment.weights).weights).network if adapts else None
    with progress.stage("Training", steps) as advance:
        identity = corpora[0][0].units.encoder
        return train(prepared, identity, settings.ideas, steps, config.seed, start=start, on_step=partial(advance, 1))


def _scores(segmenter: Segmenter | None, documents: Sequence[Labelled]) -> dict[str, float]:
    found = [segmenter.cut(d.units, Limits()).boundaries if segmenter and len(d.units) > 1 else [] for d in documents]
    scores = boundary_scores([(len(d.units), d.boundaries, cuts) for d, cuts in zip(documents, found, strict=True)])
    return {metric: round(value, 4) for metric, value in scores.items()}
