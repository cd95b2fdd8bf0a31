"""Co-occurrence metrics beside gensim's CoherenceModel, on the same tokens and word lists.

    python benchmarks/coherence.py FILE

FILE is JSON Lines with `text` and `label`. Each label's ten most distinctive words stand in for a topic.
"""

import sys
import time
from pathlib import Path

import numpy as np
from corpora import print_table, read
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from gensim.parsing.preprocessing import STOPWORDS
from gensim.utils import simple_preprocess

from topicflow.evaluation.metrics.coherence import Reference
from topicflow.support.arrays import largest
from topicflow.text.vocabulary import build_vocabulary, distinctiveness

GENSIM_NAMES = {"npmi": "c_npmi", "uci": "c_uci", "c_v": "c_v", "umass": "u_mass"}


def words_of_labels(texts, labels):
    """Each label's ten most distinctive words."""
    names, label_ids = np.unique(labels, return_inverse=True)
    vocabulary = build_vocabulary(texts, set(STOPWORDS), phrases=False)
    topics = []
    for weights in distinctiveness(vocabulary.count(texts), label_ids, len(names)):
        topics.append([vocabulary.terms[term] for term in largest(weights, 10)])
    return topics


def compare(metric, topics, texts, dictionary):
    """One row of the table: a metric's value and time, here and in gensim."""
    started = time.perf_counter()
    value = float(np.mean(Reference(topics, texts).coherence(metric)))
    seconds = time.perf_counter() - started

    started = time.perf_counter()
    model = CoherenceModel(topics=topics, texts=texts, dictionary=dictionary, coherence=GENSIM_NAMES[metric])
    gensim_value = float(model.get_coherence())
    gensim_seconds = time.perf_counter() - started
    return [metric, value, gensim_value, seconds, gensim_seconds, f"{gensim_seconds / seconds:.0f}"]


def main():
    """Print a row for each metric."""
    records = read(Path(sys.argv[1]))
    texts = [simple_preprocess(record["text"]) for record in records]
    topics = words_of_labels(texts, [record["label"] for record in records])
    dictionary = Dictionary(texts)
    rows = [compare(metric, topics, texts, dictionary) for metric in GENSIM_NAMES]
    print_table(["Metric", "Value", "gensim's", "Seconds", "gensim's", "Times as fast"], rows)


if __name__ == "__main__":
    main()
