"""Learning a project's boilerplate at its first fit, and storing it."""

from dataclasses import asdict

import pyarrow as pa

from topicflow.cleaning.cleaner import Cleaner
from topicflow.cleaning.learning import SAMPLE_SIZE, learn_boilerplate
from topicflow.cleaning.settings import CleanSettings
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.sampling import sample_texts

_SCHEMA = pa.schema({"key": pa.string(), "text": pa.string(), "share": pa.float32()})


def store_boilerplate(corpus: Corpus, settings: CleanSettings) -> str | None:
    """Learn the boilerplate of a sample of the corpus. Return the name of its table, or None if there is none."""
    if "boilerplate" not in settings.kinds:
        return None
    learned = learn_boilerplate(sample_texts(corpus, SAMPLE_SIZE), Cleaner(settings), settings.keep)
    rows = [asdict(line) for line in learned]
    if not rows:
        return None
    return corpus.folder.ensure_table("boilerplate", rows, lambda: pa.Table.from_pylist(rows, _SCHEMA))
